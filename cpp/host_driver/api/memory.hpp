// Allocations, the default pool and copies. Device memory has addresses but no contents.
#pragma once

#include <cstring>

#include "entry.hpp"

namespace host::api {

inline constexpr size_t kDeviceBytes = size_t{80} << 30;
inline cuuint64_t release_threshold = 0;

inline CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t size) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(pointer && size > 0, INVALID_VALUE);
  REQUIRE(size <= kDeviceBytes, OUT_OF_MEMORY);
  *pointer = make<CUdeviceptr>(Kind::memory, size);
  return CUDA_SUCCESS;
}

inline CUresult cuMemFree_v2(CUdeviceptr pointer) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::memory, pointer), INVALID_VALUE);
  destroy(pointer);
  return CUDA_SUCCESS;
}

inline CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t size, CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  REQUIRE(pointer, INVALID_VALUE);
  REQUIRE(size <= kDeviceBytes, OUT_OF_MEMORY);
  *pointer = make<CUdeviceptr>(Kind::memory, size);
  return CUDA_SUCCESS;
}

inline CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  REQUIRE(is_live(Kind::memory, pointer), INVALID_VALUE);
  destroy(pointer);
  return CUDA_SUCCESS;
}

inline CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  REQUIRE(pool && device == 0, INVALID_VALUE);
  *pool = kDefaultPool;
  return CUDA_SUCCESS;
}

inline CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute,
                                      void* value) {
  REQUIRE(pool == kDefaultPool && value, INVALID_VALUE);
  if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return refuse();
  std::memcpy(value, &release_threshold, sizeof release_threshold);
  return CUDA_SUCCESS;
}

inline CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute,
                                      void* value) {
  REQUIRE(pool == kDefaultPool && value, INVALID_VALUE);
  if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return refuse();
  note_bytes("value", value, sizeof release_threshold);
  std::memcpy(&release_threshold, value, sizeof release_threshold);
  return CUDA_SUCCESS;
}

inline CUresult cuMemcpyHtoD_v2(CUdeviceptr destination, const void* source, size_t size) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(source && allocation_holding(destination, size), INVALID_VALUE);
  note_bytes("srcHost", source, size);
  return CUDA_SUCCESS;
}

inline CUresult cuMemcpyDtoH_v2(void* destination, CUdeviceptr source, size_t size) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(destination && allocation_holding(source, size), INVALID_VALUE);
  return CUDA_SUCCESS;
}

inline CUresult cuMemcpyDtoD_v2(CUdeviceptr destination, CUdeviceptr source, size_t size) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(allocation_holding(destination, size) && allocation_holding(source, size), INVALID_VALUE);
  return CUDA_SUCCESS;
}

}  // namespace host::api
