// Which build of the host driver this is, and the device that it pretends to drive.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace host {

enum class Build { fast, checking, faulty, census, tracing };
inline constexpr bool kChecking = Build::HOST_DRIVER_BUILD == Build::checking;
inline constexpr bool kFaulty = Build::HOST_DRIVER_BUILD == Build::faulty;
inline constexpr bool kTracing = Build::HOST_DRIVER_BUILD == Build::tracing;
inline constexpr bool kCensus = Build::HOST_DRIVER_BUILD == Build::census;

struct Settings {
  int major = 10;
  int minor = 0;
  int version = CUDA_VERSION;
  double context_seconds = 0;
  bool valid = true;

  Settings() {
    read("CUDA_OVERHEAD_HOST_CC", "%d.%d", &major, &minor);
    read("CUDA_OVERHEAD_HOST_VERSION", "%d", &version);
    read("CUDA_OVERHEAD_HOST_CONTEXT_SECONDS", "%lf", &context_seconds);
  }

 private:
  template <class... Fields>
  void read(const char* variable, const char* format, Fields*... fields) {
    const char* text = std::getenv(variable);
    if (text && *text && std::sscanf(text, format, fields...) != sizeof...(fields)) valid = false;
  }
};

inline const Settings settings;

}  // namespace host
