// The checking build's record of calls: one JSON object a line, with argument bytes in hex.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>

#include "build.hpp"

namespace host {

// A pointer to a type that cuda.h never defines is a handle, and its value is the argument.
template <class T, class = void>
inline constexpr bool kOpaque = std::is_class_v<T>;
template <class T>
inline constexpr bool kOpaque<T, std::enable_if_t<std::is_class_v<T> && (sizeof(T) > 0)>> = false;

inline std::string hex(const void* data, size_t size) {
  std::string text;
  for (size_t i = 0; i < size; ++i) {
    const auto byte = static_cast<const unsigned char*>(data)[i];
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

inline bool caller_holds_gil() {
  static const auto check = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  return check && check();
}

struct Recorder {
  bool on = false;
  std::string lines;

  // These describe the call in progress.
  std::map<std::string, std::string> arguments;
  std::string made;    // the handle or address that it created
  std::string remark;  // the rule that it broke

  template <class... Args>
  void begin([[maybe_unused]] std::string_view names, Args... args) {
    arguments.clear();
    made.clear();
    remark.clear();
    (add(names, args), ...);
  }

  void end(const char* name, const char* symbol, CUresult status) {
    if (!on) return;
    std::string pairs;
    for (const auto& [key, value] : arguments) {
      pairs += (pairs.empty() ? "\"" : ",\"") + key + "\":\"" + value + '"';
    }
    lines += std::string("{\"name\":\"") + name + "\",\"symbol\":\"" + symbol +
             "\",\"status\":" + std::to_string(status) + ",\"made\":\"" + made +
             "\",\"remark\":\"" + remark + "\",\"gil\":" + (caller_holds_gil() ? "true" : "false") +
             ",\"arguments\":{" + pairs + "}}\n";
  }

 private:
  template <class T>
  void add(std::string_view& names, T value) {
    const auto name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    auto& text = arguments[std::string(name)];
    if constexpr (std::is_pointer_v<T> && !kOpaque<std::remove_pointer_t<T>>) {
      // Host addresses differ between callers. A body records what an input points to.
      text = value ? "pointer" : "null";
    } else {
      text = hex(&value, sizeof value);
    }
  }
};

inline Recorder recorder;

// Records the `count` values behind an input pointer.
template <class T>
void note(const char* name, const T* values, size_t count) {
  if constexpr (kChecking) recorder.arguments[name] = hex(values, count * sizeof(T));
}

inline void note_bytes(const char* name, const void* data, size_t size) {
  note(name, static_cast<const char*>(data), size);
}

}  // namespace host

// Records one field of a parameter struct.
#define NOTE(field) host::note(#field, &(field), 1)

// A rule of cuda.h. Only the checking build tests it.
#define REQUIRE(condition, error)           \
  do {                                      \
    if constexpr (host::kChecking) {        \
      if (!(condition)) {                   \
        host::recorder.remark = #condition; \
        return CUDA_ERROR_##error;          \
      }                                     \
    }                                       \
  } while (false)

// Passes on the failure of a function that holds several rules.
#define REQUIRE_OK(call)                                   \
  do {                                                     \
    if constexpr (host::kChecking) {                       \
      if (const CUresult status_ = (call)) return status_; \
    }                                                      \
  } while (false)
