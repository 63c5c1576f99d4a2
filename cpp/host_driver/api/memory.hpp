// Device and managed allocations. Device memory has addresses but no contents.
#pragma once

#include "entry.hpp"
#include "managed.hpp"

namespace host::api {

inline constexpr size_t kDeviceBytes = size_t{80} << 30;

inline CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t size) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(pointer && size > 0, INVALID_VALUE);
  REQUIRE(size <= kDeviceBytes, OUT_OF_MEMORY);
  *pointer = make<CUdeviceptr>(Kind::memory, size);
  return CUDA_SUCCESS;
}

inline void release(CUdeviceptr pointer) {
  destroy(pointer);
  if (!kCensus && !is_made_up(pointer)) managed_heap.release(pointer);
}

inline CUresult cuMemFree_v2(CUdeviceptr pointer) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::memory, pointer), INVALID_VALUE);
  release(pointer);
  return CUDA_SUCCESS;
}

inline CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(free && total, INVALID_VALUE);
  *free = *total = kDeviceBytes;
  return CUDA_SUCCESS;
}

inline CUresult cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* size, CUdeviceptr pointer) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(allocation_holding(pointer, 1), NOT_FOUND);
  if (base) *base = kChecking ? allocation_holding(pointer, 1) : pointer;
  if (size) *size = kChecking ? object(allocation_holding(pointer, 1)).size : 1024;
  return CUDA_SUCCESS;
}

inline CUresult cuMemAllocManaged(CUdeviceptr* pointer, size_t size, unsigned int flags) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(pointer && size > 0, INVALID_VALUE);
  REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, INVALID_VALUE);
  *pointer = kCensus ? address_of(zeros) : managed_heap.allocate(size);
  if (!*pointer) return CUDA_ERROR_OUT_OF_MEMORY;
  remember(*pointer, Kind::memory, size, flags);
  return CUDA_SUCCESS;
}

inline CUresult check_location(CUmemLocation location) {
  REQUIRE(location.type >= CU_MEM_LOCATION_TYPE_DEVICE &&
              location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT,
          INVALID_VALUE);
  REQUIRE(location.type != CU_MEM_LOCATION_TYPE_DEVICE || location.id == 0, INVALID_DEVICE);
  return CUDA_SUCCESS;
}

// Only managed allocations have flags.
inline bool is_managed(CUdeviceptr start, size_t size) {
  const CUdeviceptr base = allocation_holding(start, size);
  return size > 0 && base && object(base).flags;
}

inline CUresult cuMemPrefetchAsync_v2(CUdeviceptr start, size_t size, CUmemLocation location,
                                      unsigned int flags, CUstream stream) {
  REQUIRE(is_managed(start, size) && flags == 0, INVALID_VALUE);
  REQUIRE_OK(check_location(location));
  return check_stream(stream);
}

inline CUresult cuMemAdvise_v2(CUdeviceptr start, size_t size, CUmem_advise advice,
                               CUmemLocation location) {
  REQUIRE(is_managed(start, size), INVALID_VALUE);
  REQUIRE(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY,
          INVALID_VALUE);
  return check_location(location);
}

}  // namespace host::api
