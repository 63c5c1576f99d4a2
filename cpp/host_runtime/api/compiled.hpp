// The hooks that nvcc's output calls, as crt/host_runtime.h declares them.
#pragma once

#include "kernels.hpp"

namespace runtime {

// A launch's arguments may hold other launches.
struct Configurations {
  struct {
    unsigned grid[3], block[3];
    size_t shared;
    void* stream;
  } stack[64];
  unsigned depth;
};
inline PER_THREAD Configurations* configurations = nullptr;

inline int launch_compiled(const Site& site, cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  return serve(site, true, [&] { return api::cudaLaunchKernel(kernel, grid, block, arguments, shared, stream); });
}

}  // namespace runtime

EXPORT void** __cudaRegisterFatBinary(void* image) { return reinterpret_cast<void**>(new runtime::Fatbin{image}); }

EXPORT void __cudaRegisterFatBinaryEnd(void**) {}

EXPORT void __cudaUnregisterFatBinary(void** handle) { runtime::registry.remove(reinterpret_cast<runtime::Fatbin*>(handle)); }

EXPORT void __cudaRegisterFunction(void** handle, const char* address, char*, const char* name, ...) { runtime::registry.add(handle, address, name); }

EXPORT void __cudaRegisterVar(void** handle, char* address, char*, const char* name, ...) { runtime::registry.add(handle, address, name); }

EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, ...) {
  runtime::registry.add(handle, pointer, name);
  reinterpret_cast<runtime::Fatbin*>(handle)->managed.push_back(pointer);
}

EXPORT char __cudaInitModule(void** handle) {
  static constexpr host::Site site{"cudaInitModule", "__cudaInitModule"};
  return !runtime::serve(site, true, [&] {
    for (void** pointer : reinterpret_cast<runtime::Fatbin*>(handle)->managed) TRY(runtime::registry.variable(pointer, pointer, nullptr));
    return 0;
  });
}

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  static thread_local runtime::Configurations own;
  if (own.depth == std::size(own.stack)) return runtime::last_error = cudaErrorInvalidConfiguration;
  own.stack[own.depth++] = {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared, stream};
  runtime::configurations = &own;
  return 0;
}

EXPORT int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  runtime::Configurations* own = runtime::configurations;
  if (!own || !own->depth) return runtime::last_error = cudaErrorMissingConfiguration;
  const auto& top = own->stack[--own->depth];
  *grid = {top.grid[0], top.grid[1], top.grid[2]}, *block = {top.block[0], top.block[1], top.block[2]};
  *shared = top.shared, *stream = top.stream;
  return 0;
}

// The address serves as the handle, until the launch looks it up.
EXPORT int __cudaGetKernel(cudaKernel_t* kernel, const void* address) { return *kernel = (cudaKernel_t)address, 0; }

EXPORT int __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  static constexpr host::Site site{"cudaLaunchKernel", "cudaLaunchKernel"};
  return runtime::launch_compiled(site, kernel, grid, block, arguments, shared, stream);
}

EXPORT int __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  static constexpr host::Site site{"cudaLaunchKernel", "cudaLaunchKernel_ptsz", "", true};
  return runtime::launch_compiled(site, kernel, grid, block, arguments, shared, stream);
}
