// Streams. No work is ever pending, so every stream is idle.
#pragma once

#include "entry.hpp"

namespace host::api {

inline constexpr int kGreatestPriority = -5;

inline CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned int flags, int priority) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  *stream = make<CUstream>(Kind::stream, 0, flags);
  if constexpr (kChecking) object(*stream).priority = std::clamp(priority, kGreatestPriority, 0);
  return CUDA_SUCCESS;
}

inline CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  return api::cuStreamCreateWithPriority(stream, flags, 0);
}

inline CUresult cuStreamDestroy_v2(CUstream stream) {
  REQUIRE(is_live(Kind::stream, stream), INVALID_HANDLE);
  destroy(stream);
  return CUDA_SUCCESS;
}

inline CUresult cuStreamQuery(CUstream stream) {
  REQUIRE(!is_capturing(stream), STREAM_CAPTURE_UNSUPPORTED);
  return check_stream(stream);
}

inline CUresult cuStreamSynchronize(CUstream stream) { return api::cuStreamQuery(stream); }

inline CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags) {
  REQUIRE(is_live(Kind::event, event), INVALID_HANDLE);
  REQUIRE(flags == 0 || (flags == CU_EVENT_WAIT_EXTERNAL && is_capturing(stream)), INVALID_VALUE);
  return check_stream(stream);
}

inline CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  REQUIRE(priority, INVALID_VALUE);
  *priority = kChecking && is_live(Kind::stream, stream) ? object(stream).priority : 0;
  return check_stream(stream);
}

inline CUresult cuStreamGetFlags(CUstream stream, unsigned int* flags) {
  REQUIRE(flags, INVALID_VALUE);
  *flags = CU_STREAM_NON_BLOCKING;
  if constexpr (kChecking) *flags = is_live(Kind::stream, stream) ? object(stream).flags : 0;
  return check_stream(stream);
}

inline CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  REQUIRE(context, INVALID_VALUE);
  *context = kPrimaryContext;
  return check_stream(stream);
}

inline CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  if (least) *least = 0;
  if (greatest) *greatest = kGreatestPriority;
  return CUDA_SUCCESS;
}

}  // namespace host::api
