// The call in progress in a build that keeps state: its lock, its rules, and its record.
#pragma once

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "device.hpp"
#include "site.hpp"

namespace host {

struct Failure {
  CUresult status;
  const char* rule;
};

struct Call {
  bool per_thread = false;
  bool frees_first = false;        // the graph that is launched frees what its last launch left
  CUresult status = CUDA_SUCCESS;  // a failure that programs expect is set here: throwing is slow
};

// What the checking build notes of the call in progress, with bytes in hex.
struct Notes {
  std::map<std::string, std::string> arguments;
  std::string made;    // the handle or address that it created
  std::string remark;  // the rule that it broke
};

// State is never destroyed, since programs make calls while they exit.
template <class T>
T& lasting() {
  return *new T();
}

inline std::mutex driver_lock;  // it guards all of the state
inline Call call;
inline Notes& notes = lasting<Notes>();
inline bool newer_calls = false;  // those of later GPUs are allowed too, so that every case runs
inline const Observer* observer = nullptr;
extern const bool kChecking;

// A program's callback runs without the lock, since it may wait for a thread that needs it.
template <class Function, class... Args>
void call_back(Function function, Args... args) {
  const Call own = call;
  driver_lock.unlock();
  function(args...);
  driver_lock.lock();
  call = own;
}

inline std::string hex(const void* data, size_t size) {
  std::string text;
  for (size_t i = 0; i < size; ++i) {
    const auto byte = static_cast<const unsigned char*>(data)[i];
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

inline std::atomic<bool> recording{false};

// Records the `count` values behind an input pointer.
template <class T>
void note(const char* name, const T* values, size_t count) {
  if (recording) notes.arguments[name] = hex(values, count * sizeof(T));
}

inline void note_bytes(const char* name, const void* data, size_t size) {
  note(name, static_cast<const char*>(data), size);
}

[[noreturn]] __attribute__((noinline, cold)) inline void fail(CUresult status, const char* rule) {
  throw Failure{status, rule};
}

// For valid CUDA that the host driver cannot serve. `what` completes "it does not support ...".
[[noreturn]] inline void refuse(const char* what) { fail(CUDA_ERROR_NOT_SUPPORTED, what); }

// What a pointer that must not be null points to.
template <class T>
T& at(T* pointer) {
  if (!pointer) fail(CUDA_ERROR_INVALID_VALUE, "a pointer is not null");
  return *pointer;
}

template <class T, class Value>
void optional(T* output, Value value) {
  if (output) *output = value;
}

template <class T>
void write_as(void* output, T value) {
  std::memcpy(&at(static_cast<char*>(output)), &value, sizeof value);
}

}  // namespace host

// Records one field of a parameter struct.
#define NOTE(field) host::note(#field, &(field), 1)
// A rule of cuda.h.
#define REQUIRE(condition, error) \
  ((condition) ? void() : host::fail(CUDA_ERROR_##error, #condition))
#define VALID(condition) REQUIRE(condition, INVALID_VALUE)
