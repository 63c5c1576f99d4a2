// Handles and allocations. Every build hands them out; only the checking build remembers them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "recorder.hpp"

namespace host {

enum class Kind {
  event,
  stream,
  module,
  library,
  function,
  kernel,
  memory,
  pinned,
  registration,
  reservation,
  physical,
  graph,
  node,
  executable
};
inline constexpr const char* kKindNames[] = {
    "event",           "stream",        "module",        "library",           "function",
    "kernel",          "device memory", "pinned memory", "host registration", "address reservation",
    "physical memory", "graph",         "graph node",    "executable graph"};

struct Object {
  Kind kind;
  size_t size = 0;                   // of an allocation
  uint64_t owner = 0;                // the module, library or graph that it belongs to
  std::string name{};                // of a function
  std::vector<size_t> parameters{};  // a function's parameter sizes
  unsigned flags = 0;                // those it was made with
  int priority = 0;                  // of a stream
  bool active = false;               // an event was recorded, or a stream is capturing
  uint64_t source = 0;               // the graph of an executable graph
  size_t shared_limit = 48 * 1024;   // a function's dynamic shared memory
};

inline std::map<uint64_t, Object> objects;

// Values as wide as real ones, since the cost of a Python int depends on its width.
inline constexpr uint64_t kFirstAddress = 0x7000'0000'0000;
inline uint64_t next_address = kFirstAddress;
inline const auto kPrimaryContext = reinterpret_cast<CUcontext>(0x6000'0000'1000);
inline const auto kDefaultPool = reinterpret_cast<CUmemoryPool>(0x6000'0000'2000);

inline constexpr int kMultiprocessors = 128;
inline constexpr int kSharedOptIn = 227 * 1024;

inline bool initialized = false;
inline long primary_retains = 0;
// The initial-exec model spares each call a lookup of the thread's storage.
inline thread_local CUcontext current_context __attribute__((tls_model("initial-exec"))) = nullptr;

inline bool has_context() { return current_context == kPrimaryContext && primary_retains > 0; }

template <class Handle>
uint64_t address_of(Handle handle) {
  return (uint64_t)handle;
}

inline bool is_made_up(uint64_t address) {
  return address >= kFirstAddress && address < next_address;
}

// Notes what the call in progress made.
inline void remember(uint64_t address, Kind kind, size_t size, unsigned flags = 0) {
  if constexpr (kChecking) {
    objects.emplace(address, Object{kind, size}).first->second.flags = flags;
    recorder.made = hex(&address, sizeof address);
  }
}

// Makes a handle, or an allocation of `size` bytes. No address is used twice, so a dead one stays
// dead, and a gap follows each allocation, so an overrun never lands in the next.
template <class Handle>
Handle make(Kind kind, size_t size = 0, unsigned flags = 0) {
  const uint64_t address = next_address;
  next_address += (size / 512 + 2) * 512;
  remember(address, kind, size, flags);
  return (Handle)address;
}

template <class Handle>
bool is_live(Kind kind, Handle handle) {
  const auto found = objects.find(address_of(handle));
  return found != objects.end() && found->second.kind == kind;
}

// Only for a live handle in the checking build.
template <class Handle>
Object& object(Handle handle) {
  return objects.at(address_of(handle));
}

template <class Handle>
void destroy(Handle handle) {
  if constexpr (kChecking) {
    objects.erase(address_of(handle));
  }
}

template <class Handle>
void destroy_with_parts(Handle handle) {
  if constexpr (kChecking) {
    for (auto it = objects.begin(); it != objects.end();) {
      it = it->second.owner == address_of(handle) ? objects.erase(it) : std::next(it);
    }
  }
  destroy(handle);
}

// Calls that take a CUfunction also take a library's CUkernel.
inline bool is_launchable(CUfunction function) {
  return is_live(Kind::function, function) || is_live(Kind::kernel, function);
}

inline bool is_capturing(CUstream stream) {
  return kChecking && is_live(Kind::stream, stream) && object(stream).active;
}

// A default stream belongs to the current context; any other stream knows its own.
inline CUresult check_stream(CUstream stream) {
  const bool is_default = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  REQUIRE(!is_default || has_context(), INVALID_CONTEXT);
  REQUIRE(is_default || is_live(Kind::stream, stream), INVALID_HANDLE);
  return CUDA_SUCCESS;
}

// Returns the start of the allocation that holds all of the range, or 0.
inline CUdeviceptr allocation_holding(CUdeviceptr start, size_t size, Kind kind = Kind::memory) {
  auto found = objects.upper_bound(start);
  if (found == objects.begin()) return 0;
  const auto& [base, object] = *--found;
  const bool holds =
      object.kind == kind && size <= object.size && start - base <= object.size - size;
  return holds ? base : 0;
}

}  // namespace host
