// Events. No work is ever pending, so every event is complete.
#pragma once

#include "entry.hpp"

namespace host::api {

inline CUresult cuEventCreate(CUevent* event, unsigned int flags) {
  constexpr unsigned known =
      CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(event && (flags & ~known) == 0, INVALID_VALUE);
  REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || (flags & CU_EVENT_DISABLE_TIMING), INVALID_VALUE);
  *event = make<CUevent>(Kind::event);
  return CUDA_SUCCESS;
}

inline CUresult cuEventDestroy_v2(CUevent event) {
  REQUIRE(is_live(Kind::event, event), INVALID_HANDLE);
  destroy(event);
  return CUDA_SUCCESS;
}

inline CUresult cuEventRecord(CUevent event, CUstream stream) {
  REQUIRE(is_live(Kind::event, event), INVALID_HANDLE);
  REQUIRE_OK(check_stream(stream));
  return CUDA_SUCCESS;
}

inline CUresult cuEventQuery(CUevent event) {
  REQUIRE(is_live(Kind::event, event), INVALID_HANDLE);
  return CUDA_SUCCESS;
}

inline CUresult cuEventSynchronize(CUevent event) { return api::cuEventQuery(event); }

}  // namespace host::api
