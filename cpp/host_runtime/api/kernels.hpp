// Launches, and the attributes of kernels.
#pragma once

#include "registry.hpp"

namespace runtime::api {

// Calls a function of the driver on the kernel at an address.
template <class Call>
int with_kernel(const void* address, Call call) {
  CUfunction function;
  TRY(registry.kernel(address, &function));
  const int status = call(function);
  return status == CUDA_ERROR_INVALID_HANDLE && cuFuncLoad(function)
             ? cudaErrorInvalidDeviceFunction
             : status;
}

// The runtime's launch attributes are laid out as the driver's are.
inline CUlaunchConfig for_driver(const cudaLaunchConfig_t& c) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  return {c.gridDim.x,
          c.gridDim.y,
          c.gridDim.z,
          c.blockDim.x,
          c.blockDim.y,
          c.blockDim.z,
          static_cast<unsigned>(c.dynamicSmemBytes),
          c.stream,
          reinterpret_cast<CUlaunchAttribute*>(c.attrs),
          c.numAttrs};
}

inline int cudaLaunchKernelExC(const cudaLaunchConfig_t* given, const void* kernel,
                               void** arguments) {
  if (!given) return cudaErrorInvalidValue;
  const CUlaunchConfig config = for_driver(*given);
  return with_kernel(
      kernel, [&](CUfunction f) { return cuLaunchKernelEx(&config, f, arguments, nullptr); });
}

inline int cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                            size_t shared, cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, shared, stream, nullptr, 0};
  return api::cudaLaunchKernelExC(&config, kernel, arguments);
}

inline int cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                       size_t shared, cudaStream_t stream) {
  return with_kernel(kernel, [&](CUfunction f) {
    return cuLaunchCooperativeKernel(f, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                                     stream, arguments);
  });
}

inline int cudaGetKernel(cudaKernel_t* found, const void* kernel) {
  return found ? registry.kernel(kernel, reinterpret_cast<CUfunction*>(found))
               : cudaErrorInvalidValue;
}

inline int cudaGetFuncBySymbol(cudaFunction_t* found, const void* kernel) {
  return api::cudaGetKernel(reinterpret_cast<cudaKernel_t*>(found), kernel);
}

inline int cudaFuncGetName(const char** name, const void* kernel) {
  return with_kernel(kernel, [&](CUfunction f) { return cuFuncGetName(name, f); });
}

inline int cudaFuncGetParamInfo(const void* kernel, size_t index, size_t* offset, size_t* size) {
  return with_kernel(kernel,
                     [&](CUfunction f) { return cuFuncGetParamInfo(f, index, offset, size); });
}

inline int cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return with_kernel(kernel, [&](CUfunction f) {
    return cuFuncSetAttribute(f, static_cast<CUfunction_attribute>(attribute), value);
  });
}

inline int cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute,
                                           int value, int device) {
  return cuKernelSetAttribute(static_cast<CUfunction_attribute>(attribute), value, kernel, device);
}

inline int cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache preference) {
  return with_kernel(kernel, [&](CUfunction f) {
    return cuFuncSetCacheConfig(f, static_cast<CUfunc_cache>(preference));
  });
}

inline int cudaFuncGetAttributes(cudaFuncAttributes* a, const void* kernel) {
  if (!a) return cudaErrorInvalidValue;
  return with_kernel(kernel, [&](CUfunction f) -> int {
    *a = {};
    int shared = 0, constant = 0, local = 0, number = 0;
    // In the order of the driver's attributes.
    for (int* value :
         {&a->maxThreadsPerBlock, &shared, &constant, &local, &a->numRegs, &a->ptxVersion,
          &a->binaryVersion, &a->cacheModeCA, &a->maxDynamicSharedSizeBytes,
          &a->preferredShmemCarveout, &a->clusterDimMustBeSet, &a->requiredClusterWidth,
          &a->requiredClusterHeight, &a->requiredClusterDepth, &a->nonPortableClusterSizeAllowed,
          &a->clusterSchedulingPolicyPreference}) {
      TRY(cuFuncGetAttribute(value, static_cast<CUfunction_attribute>(number++), f));
    }
    a->sharedSizeBytes = shared;
    a->constSizeBytes = constant;
    a->localSizeBytes = local;
    return cudaSuccess;
  });
}

inline int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                  int size, size_t shared,
                                                                  unsigned flags) {
  return with_kernel(kernel, [&](CUfunction f) {
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, f, size, shared, flags);
  });
}

inline int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int size,
                                                         size_t shared) {
  return api::cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, size, shared,
                                                                     0);
}

inline int cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* kernel, int blocks,
                                                     int size) {
  return with_kernel(kernel, [&](CUfunction f) {
    return cuOccupancyAvailableDynamicSMemPerBlock(bytes, f, blocks, size);
  });
}

inline int cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel,
                                          const cudaLaunchConfig_t* given) {
  if (!given) return cudaErrorInvalidValue;
  const CUlaunchConfig config = for_driver(*given);
  return with_kernel(
      kernel, [&](CUfunction f) { return cuOccupancyMaxActiveClusters(clusters, f, &config); });
}

inline int cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, size_t count,
                                  const cudaKernelNodeParams* k) {
  if (!k) return cudaErrorInvalidValue;
  return with_kernel(k->func, [&](CUfunction f) {
    const CUDA_KERNEL_NODE_PARAMS own{f,
                                      k->gridDim.x,
                                      k->gridDim.y,
                                      k->gridDim.z,
                                      k->blockDim.x,
                                      k->blockDim.y,
                                      k->blockDim.z,
                                      k->sharedMemBytes,
                                      k->kernelParams,
                                      k->extra,
                                      nullptr,
                                      nullptr};
    return cuGraphAddKernelNode(node, graph, after, count, &own);
  });
}

}  // namespace runtime::api
