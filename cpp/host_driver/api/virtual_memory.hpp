// Address reservations, physical memory, and the mappings between them.
#pragma once

#include "memory.hpp"

namespace host::api {

inline constexpr size_t kGranularity = 2 << 20;
inline std::map<CUdeviceptr, size_t> mappings;

inline CUresult check_properties(const CUmemAllocationProp* prop) {
  REQUIRE(prop && prop->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
  NOTE(prop->requestedHandleTypes);
  NOTE(prop->location);
  NOTE(prop->allocFlags);
  return check_location(prop->location);
}

inline CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* prop,
                                              CUmemAllocationGranularity_flags option) {
  REQUIRE(granularity && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, INVALID_VALUE);
  REQUIRE_OK(check_properties(prop));
  *granularity = kGranularity;
  return CUDA_SUCCESS;
}

inline CUresult cuMemAddressReserve(CUdeviceptr* start, size_t size, size_t alignment,
                                    CUdeviceptr hint, unsigned long long flags) {
  REQUIRE(start && size > 0 && size % 4096 == 0 && hint % 4096 == 0, INVALID_VALUE);
  REQUIRE((alignment & (alignment - 1)) == 0 && flags == 0, INVALID_VALUE);
  next_address = (next_address | (std::max(alignment, kGranularity) - 1)) + 1;
  *start = make<CUdeviceptr>(Kind::reservation, size);
  return CUDA_SUCCESS;
}

inline bool overlaps_mapping(CUdeviceptr start, size_t size) {
  return std::any_of(mappings.begin(), mappings.end(), [&](const auto& mapping) {
    return mapping.first < start + size && start < mapping.first + mapping.second;
  });
}

inline CUresult cuMemAddressFree(CUdeviceptr start, size_t size) {
  REQUIRE(is_live(Kind::reservation, start) && object(start).size == size, INVALID_VALUE);
  REQUIRE(!overlaps_mapping(start, size), INVALID_VALUE);
  destroy(start);
  return CUDA_SUCCESS;
}

inline CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                            const CUmemAllocationProp* prop, unsigned long long flags) {
  REQUIRE(handle && size > 0 && size % kGranularity == 0 && flags == 0, INVALID_VALUE);
  REQUIRE_OK(check_properties(prop));
  *handle = make<CUmemGenericAllocationHandle>(Kind::physical, size);
  return CUDA_SUCCESS;
}

inline CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  REQUIRE(is_live(Kind::physical, handle), INVALID_VALUE);
  destroy(handle);
  return CUDA_SUCCESS;
}

inline CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                         CUmemGenericAllocationHandle handle, unsigned long long flags) {
  REQUIRE(is_live(Kind::physical, handle) && size <= object(handle).size, INVALID_VALUE);
  REQUIRE(start % kGranularity == 0 && size % kGranularity == 0, INVALID_VALUE);
  REQUIRE(offset == 0 && flags == 0, INVALID_VALUE);
  REQUIRE(allocation_holding(start, size, Kind::reservation), INVALID_VALUE);
  REQUIRE(!overlaps_mapping(start, size), INVALID_VALUE);
  if constexpr (kChecking) mappings[start] = size;
  return CUDA_SUCCESS;
}

inline CUresult cuMemUnmap(CUdeviceptr start, size_t size) {
  REQUIRE(mappings.count(start) && mappings[start] == size, INVALID_VALUE);
  if constexpr (kChecking) mappings.erase(start);
  return CUDA_SUCCESS;
}

inline CUresult cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc* access,
                               size_t count) {
  REQUIRE(mappings.count(start) && mappings[start] == size && access && count > 0, INVALID_VALUE);
  for (size_t i = 0; i < count; ++i) REQUIRE_OK(check_location(access[i].location));
  note("desc", access, count);
  return CUDA_SUCCESS;
}

}  // namespace host::api
