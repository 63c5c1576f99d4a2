// Events. No work is ever pending, so every event is complete.
#pragma once

#include "entry.hpp"

#undef cuEventElapsedTime  // cuda.h renames it, and the CUDA 12 bindings call the first version

namespace host::api {

inline CUresult cuEventCreate(CUevent* event, unsigned int flags) {
  constexpr unsigned known =
      CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(event && (flags & ~known) == 0, INVALID_VALUE);
  REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || (flags & CU_EVENT_DISABLE_TIMING), INVALID_VALUE);
  *event = make<CUevent>(Kind::event, 0, flags);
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
  if constexpr (kChecking) object(event).active = true;
  return CUDA_SUCCESS;
}

inline CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags) {
  REQUIRE(flags == 0 || (flags == CU_EVENT_RECORD_EXTERNAL && is_capturing(stream)), INVALID_VALUE);
  return api::cuEventRecord(event, stream);
}

inline bool has_time(CUevent event) {
  return is_live(Kind::event, event) && object(event).active &&
         !(object(event).flags & CU_EVENT_DISABLE_TIMING);
}

inline CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  REQUIRE(milliseconds, INVALID_VALUE);
  REQUIRE(has_time(start) && has_time(end), INVALID_HANDLE);
  *milliseconds = 0;
  return CUDA_SUCCESS;
}

inline CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return api::cuEventElapsedTime(milliseconds, start, end);
}

inline CUresult cuEventQuery(CUevent event) {
  REQUIRE(is_live(Kind::event, event), INVALID_HANDLE);
  return CUDA_SUCCESS;
}

inline CUresult cuEventSynchronize(CUevent event) { return api::cuEventQuery(event); }

}  // namespace host::api
