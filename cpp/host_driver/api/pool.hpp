// The default memory pool, and stream-ordered allocation from it.
#pragma once

#include <cstring>

#include "memory.hpp"

namespace host::api {

inline cuuint64_t release_threshold = 0;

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
  release(pointer);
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

inline CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return api::cuDeviceGetMemPool(pool, device);
}

inline CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t size, CUmemoryPool pool,
                                        CUstream stream) {
  REQUIRE(pool == kDefaultPool, INVALID_VALUE);
  return api::cuMemAllocAsync(pointer, size, stream);
}

inline CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t) {
  REQUIRE(pool == kDefaultPool, INVALID_VALUE);
  return CUDA_SUCCESS;
}

}  // namespace host::api
