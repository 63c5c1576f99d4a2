// The timed builds' memory. Only pinned and managed memory has contents.
#pragma once

#include "context.hpp"
#include "state/managed.hpp"

namespace host::api {

inline const auto kDefaultPool = reinterpret_cast<CUmemoryPool>(0x6000'0000'2000);
inline std::atomic<cuuint64_t> release_threshold{0};

inline CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t size) {
  return give(pointer, make<CUdeviceptr>(size));
}

inline CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t size, CUstream) {
  return api::cuMemAlloc_v2(pointer, size);
}

inline CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t size, CUmemoryPool, CUstream) {
  return api::cuMemAlloc_v2(pointer, size);
}

inline CUresult cuMemAllocManaged(CUdeviceptr* pointer, size_t size, unsigned int) {
  *pointer = kCensus ? reinterpret_cast<CUdeviceptr>(zeros) : managed_heap.allocate(size);
  return *pointer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

inline CUresult cuMemFree_v2(CUdeviceptr pointer) {
  if (!kCensus && !is_made_up(pointer)) managed_heap.release(pointer);
  return CUDA_SUCCESS;
}

inline CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream) { return api::cuMemFree_v2(pointer); }

inline CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned int) {
  *pointer = kCensus ? zeros : std::malloc(size);
  return *pointer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

inline CUresult cuMemAllocHost_v2(void** pointer, size_t size) {
  return api::cuMemHostAlloc(pointer, size, 0);
}

inline CUresult cuMemFreeHost(void* pointer) {
  if constexpr (!kCensus) std::free(pointer);  // a census makes up its pointers
  return CUDA_SUCCESS;
}

inline CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* pointer, void* host, unsigned int) {
  return give(pointer, reinterpret_cast<CUdeviceptr>(host));
}

inline CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = *total = kDeviceBytes;
  return CUDA_SUCCESS;
}

inline CUresult cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* size, CUdeviceptr pointer) {
  if (base) *base = pointer;
  if (size) *size = 1024;
  return CUDA_SUCCESS;
}

inline CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice) {
  return give(pool, kDefaultPool);
}

inline CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice) {
  return give(pool, kDefaultPool);
}

inline CUresult cuMemPoolGetAttribute(CUmemoryPool, CUmemPool_attribute attribute, void* value) {
  if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return CUDA_ERROR_NOT_SUPPORTED;
  return give(static_cast<cuuint64_t*>(value), release_threshold.load(std::memory_order_relaxed));
}

inline CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute attribute, void* value) {
  if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return CUDA_ERROR_NOT_SUPPORTED;
  release_threshold.store(*static_cast<cuuint64_t*>(value), std::memory_order_relaxed);
  return CUDA_SUCCESS;
}

inline CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp*,
                                              CUmemAllocationGranularity_flags) {
  return give(granularity, kGranularity);
}

inline CUresult cuMemAddressReserve(CUdeviceptr* start, size_t size, size_t alignment, CUdeviceptr,
                                    unsigned long long) {
  return give(start, make<CUdeviceptr>(size, std::max(alignment, kGranularity)));
}

inline CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t,
                            const CUmemAllocationProp*, unsigned long long) {
  return give(handle, make<CUmemGenericAllocationHandle>());
}

inline CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute,
                                      CUdeviceptr pointer) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(static_cast<unsigned int*>(data), CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return give(static_cast<CUdeviceptr*>(data), pointer);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return give(static_cast<void**>(data), nullptr);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return give(static_cast<unsigned long long*>(data), (pointer >> 9) & 0xffffff);
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

inline CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute* attributes,
                                       void** data, CUdeviceptr pointer) {
  for (unsigned int i = 0; i < count; ++i) {
    if (const CUresult status = api::cuPointerGetAttribute(data[i], attributes[i], pointer)) {
      return status;
    }
  }
  return CUDA_SUCCESS;
}

}  // namespace host::api
