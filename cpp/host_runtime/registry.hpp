// The kernels and variables that nvcc's output registers, by their addresses on the host. A fatbin
// is loaded when one of its own is first used, as NVIDIA's runtime does.
#pragma once

#include <cuda_runtime_api.h>
#include <pthread.h>

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "serve.hpp"

namespace runtime {

struct Fatbin {
  const void* image;
  CUlibrary library = nullptr;
  std::vector<const void*> parts{};
  std::vector<void**> managed{};  // pointers that the host code reads such variables through
};

class Registry {
 public:
  std::mutex lock;

  void add(void** handle, const void* address, const char* name) {
    const std::lock_guard<std::mutex> guard(lock);
    Fatbin* fatbin = reinterpret_cast<Fatbin*>(handle);
    if (parts_.try_emplace(address, Part{fatbin, name}).second) fatbin->parts.push_back(address);
  }

  void remove(Fatbin* fatbin) {
    const std::lock_guard<std::mutex> guard(lock);
    for (const void* address : fatbin->parts) parts_.erase(address);
    delete fatbin;
  }

  // An address that is not registered is taken for a cudaKernel_t.
  int kernel(const void* address, CUfunction* function) {
    const std::lock_guard<std::mutex> guard(lock);
    const auto found = parts_.find(address);
    if (found == parts_.end()) {
      *function = (CUfunction)address;
      return address ? 0 : cudaErrorInvalidDeviceFunction;
    }
    Part& part = found->second;
    if (!part.kernel) {
      TRY(load(*part.fatbin));
      if (cuLibraryGetKernel(&part.kernel, part.fatbin->library, part.name))
        return cudaErrorInvalidDeviceFunction;
    }
    *function = reinterpret_cast<CUfunction>(part.kernel);
    return 0;
  }

  int variable(const void* address, void** pointer, size_t* size) {
    const std::lock_guard<std::mutex> guard(lock);
    const auto found = parts_.find(address);
    if (found == parts_.end()) return cudaErrorInvalidSymbol;
    const Part& part = found->second;
    TRY(load(*part.fatbin));
    const int status = cuLibraryGetGlobal(reinterpret_cast<CUdeviceptr*>(pointer), size,
                                          part.fatbin->library, part.name);
    return status == CUDA_ERROR_NOT_FOUND ? cudaErrorInvalidSymbol : status;
  }

 private:
  struct Part {
    Fatbin* fatbin;
    const char* name;
    CUkernel kernel = nullptr;
  };

  static int load(Fatbin& fatbin) {
    return fatbin.library ? CUDA_SUCCESS
                          : cuLibraryLoadData(&fatbin.library, fatbin.image, nullptr, nullptr, 0,
                                              nullptr, nullptr, 0);
  }

  std::unordered_map<const void*, Part> parts_;
};

// It is never destroyed, since libraries unregister while the process exits.
inline Registry& registry = *new Registry;
inline const int kForkHandlers = pthread_atfork(
    [] { registry.lock.lock(); }, [] { registry.lock.unlock(); }, [] { registry.lock.unlock(); });

}  // namespace runtime
