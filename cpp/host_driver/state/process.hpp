// Whether this process may use CUDA.
#pragma once

#include <string_view>

#include "report.hpp"

namespace host {

enum class Process {
  uninitialized,
  ready,
  without_device,  // CUDA_VISIBLE_DEVICES hid it from the first cuInit
};
inline std::atomic<Process> process{Process::uninitialized};

// NVIDIA's driver reads the list as far as its first entry that is no ordinal or UUID. Whichever
// GPU the list names, the one device stands for it.
inline bool is_device_visible() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!list) return true;
  const auto prefix = std::string_view(list).substr(0, 4);
  char* end;
  const long ordinal = std::strtol(list, &end, 10);
  return (end != list && ordinal >= 0) || prefix == "GPU-" || prefix == "MIG-";
}

// The first call decides for the life of the process. The caller holds the lock.
inline CUresult initialize() {
  if (process == Process::uninitialized) {
    const bool is_visible = is_device_visible();
    process = is_visible ? Process::ready : Process::without_device;
    is_visible ? report("process", std::to_string(getpid())) : report("hidden", "");
  }
  return process == Process::without_device ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

// Fails the driver call of this name, if the process may not make it now.
inline void admit(std::string_view name) {
  if (process != Process::ready && name != "cuInit")
    fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has succeeded");
}

}  // namespace host
