// What the CUDA_OVERHEAD_HOST_* variables say.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

namespace host {

struct Settings {
  int major = 9;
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
