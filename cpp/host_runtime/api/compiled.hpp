// The hooks that nvcc's output calls, as crt/host_runtime.h declares them.
#pragma once

#include <utility>

#include "kernels.hpp"

namespace runtime {

// They form a stack, since a launch's arguments may hold other launches.
struct Configuration {
  dim3 grid, block;
  size_t shared;
  void* stream;
  Configuration* below;
};
inline PER_THREAD Configuration* configuration = nullptr;

inline int launch_compiled(const Site& site, cudaKernel_t kernel, dim3 grid, dim3 block,
                           void** arguments, size_t shared, cudaStream_t stream) {
  return serve(site, Needs::context, [&] {
    return api::cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
  });
}

}  // namespace runtime

EXPORT void** __cudaRegisterFatBinary(void* image) {
  return reinterpret_cast<void**>(new runtime::Fatbin{image});
}

EXPORT void __cudaRegisterFatBinaryEnd(void**) {}

EXPORT void __cudaUnregisterFatBinary(void** handle) {
  runtime::registry.remove(reinterpret_cast<runtime::Fatbin*>(handle));
}

EXPORT void __cudaRegisterFunction(void** handle, const char* address, char*, const char* name,
                                   ...) {
  runtime::registry.add(handle, address, name);
}

EXPORT void __cudaRegisterVar(void** handle, char* address, char*, const char* name, ...) {
  runtime::registry.add(handle, address, name);
}

EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, ...) {
  runtime::registry.add(handle, pointer, name);
  reinterpret_cast<runtime::Fatbin*>(handle)->managed.push_back(pointer);
}

EXPORT char __cudaInitModule(void** handle) {
  static constexpr host::Site site{"cudaInitModule", "__cudaInitModule"};
  return !runtime::serve(site, host::Needs::context, [&] {
    for (void** pointer : reinterpret_cast<runtime::Fatbin*>(handle)->managed)
      TRY(runtime::registry.variable(pointer, pointer, nullptr));
    return 0;
  });
}

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  runtime::configuration =
      new runtime::Configuration{grid, block, shared, stream, runtime::configuration};
  return 0;
}

EXPORT int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  const runtime::Configuration* top = runtime::configuration;
  if (!top) return runtime::last_error = cudaErrorMissingConfiguration;
  *grid = top->grid;
  *block = top->block;
  *shared = top->shared;
  *stream = top->stream;
  delete std::exchange(runtime::configuration, top->below);
  return 0;
}

// The address serves as the handle, until the launch looks it up.
EXPORT int __cudaGetKernel(cudaKernel_t* kernel, const void* address) {
  *kernel = (cudaKernel_t)address;
  return 0;
}

EXPORT int __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                              size_t shared, cudaStream_t stream) {
  static constexpr host::Site site{"cudaLaunchKernel", "cudaLaunchKernel"};
  return runtime::launch_compiled(site, kernel, grid, block, arguments, shared, stream);
}

EXPORT int __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                   size_t shared, cudaStream_t stream) {
  static constexpr host::Site site{"cudaLaunchKernel", "cudaLaunchKernel_ptsz", "", true};
  return runtime::launch_compiled(site, kernel, grid, block, arguments, shared, stream);
}
