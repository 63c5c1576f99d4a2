// Streams. No work is ever pending, so every stream is idle.
#pragma once

#include "entry.hpp"

namespace host::api {

inline CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  *stream = make<CUstream>(Kind::stream);
  return CUDA_SUCCESS;
}

inline CUresult cuStreamDestroy_v2(CUstream stream) {
  REQUIRE(is_live(Kind::stream, stream), INVALID_HANDLE);
  destroy(stream);
  return CUDA_SUCCESS;
}

inline CUresult cuStreamQuery(CUstream stream) { return check_stream(stream); }

inline CUresult cuStreamSynchronize(CUstream stream) { return check_stream(stream); }

}  // namespace host::api
