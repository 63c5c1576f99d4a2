// Pinned host memory. It is real, since callers write to it.
#pragma once

#include "entry.hpp"

namespace host::api {

inline CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned int flags) {
  constexpr unsigned known =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(pointer && (flags & ~known) == 0, INVALID_VALUE);
  if (!(*pointer = kCensus ? zeros : std::malloc(size))) return CUDA_ERROR_OUT_OF_MEMORY;
  remember(address_of(*pointer), Kind::pinned, size);
  return CUDA_SUCCESS;
}

inline CUresult cuMemAllocHost_v2(void** pointer, size_t size) {
  return api::cuMemHostAlloc(pointer, size, 0);
}

inline CUresult cuMemFreeHost(void* p) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::pinned, p), INVALID_VALUE);
  NOTE(p);
  destroy(p);
  if constexpr (!kCensus) std::free(p);  // a census makes up its pointers
  return CUDA_SUCCESS;
}

inline CUresult cuMemHostRegister_v2(void* p, size_t size, unsigned int flags) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(p && size > 0 && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY, INVALID_VALUE);
  REQUIRE(!allocation_holding(address_of(p), 1, Kind::registration),
          HOST_MEMORY_ALREADY_REGISTERED);
  NOTE(p);
  if constexpr (kChecking) objects.emplace(address_of(p), Object{Kind::registration, size});
  return CUDA_SUCCESS;
}

inline CUresult cuMemHostUnregister(void* p) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::registration, p), HOST_MEMORY_NOT_REGISTERED);
  NOTE(p);
  destroy(p);
  return CUDA_SUCCESS;
}

inline CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* pointer, void* p, unsigned int flags) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(pointer && flags == 0, INVALID_VALUE);
  REQUIRE(allocation_holding(address_of(p), 1, Kind::pinned) ||
              allocation_holding(address_of(p), 1, Kind::registration),
          INVALID_VALUE);
  NOTE(p);
  *pointer = address_of(p);
  return CUDA_SUCCESS;
}

}  // namespace host::api
