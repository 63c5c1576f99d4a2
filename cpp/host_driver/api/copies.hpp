// Copies and memsets. Their ranges are checked, and no byte moves.
#pragma once

#include "entry.hpp"

namespace host::api {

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

inline CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr destination, const void* source, size_t size,
                                     CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  return api::cuMemcpyHtoD_v2(destination, source, size);
}

inline CUresult cuMemcpyDtoHAsync_v2(void* destination, CUdeviceptr source, size_t size,
                                     CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  return api::cuMemcpyDtoH_v2(destination, source, size);
}

inline CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr destination, CUdeviceptr source, size_t size,
                                     CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  return api::cuMemcpyDtoD_v2(destination, source, size);
}

// An address that was never handed out is taken for pageable host memory.
inline bool is_addressable(CUdeviceptr start, size_t size) {
  const bool ours = is_made_up(start) || allocation_holding(start, 1);
  return ours ? allocation_holding(start, size) : start;
}

inline CUresult cuMemcpyAsync(CUdeviceptr destination, CUdeviceptr source, size_t size,
                              CUstream stream) {
  REQUIRE(is_addressable(destination, size) && is_addressable(source, size), INVALID_VALUE);
  return check_stream(stream);
}

// One end of a 2D or 3D copy, with the extent of the copy.
struct Region {
  uint64_t type, device, x, y, z, pitch, rows, width, height, depth;
};

inline CUresult check_region(const char* name, const Region& r) {
  REQUIRE(r.type == CU_MEMORYTYPE_DEVICE, NOT_SUPPORTED);  // the only kind that is implemented
  REQUIRE(r.width && r.height && r.depth && r.pitch >= r.x + r.width, INVALID_VALUE);
  REQUIRE(r.rows >= r.y + r.height, INVALID_VALUE);
  const size_t last_row = (r.z + r.depth - 1) * r.rows + r.y + r.height - 1;
  REQUIRE(allocation_holding(r.device, last_row * r.pitch + r.x + r.width), INVALID_VALUE);
  note(name, &r, 1);
  return CUDA_SUCCESS;
}

inline CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* c, CUstream stream) {
  REQUIRE(c, INVALID_VALUE);
  REQUIRE_OK(
      check_region("source", {c->srcMemoryType, c->srcDevice, c->srcXInBytes, c->srcY, 0,
                              c->srcPitch, c->srcY + c->Height, c->WidthInBytes, c->Height, 1}));
  REQUIRE_OK(check_region("destination",
                          {c->dstMemoryType, c->dstDevice, c->dstXInBytes, c->dstY, 0, c->dstPitch,
                           c->dstY + c->Height, c->WidthInBytes, c->Height, 1}));
  return check_stream(stream);
}

inline CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* c, CUstream stream) {
  REQUIRE(c && c->srcLOD == 0 && c->dstLOD == 0 && !c->reserved0 && !c->reserved1, INVALID_VALUE);
  REQUIRE_OK(
      check_region("source", {c->srcMemoryType, c->srcDevice, c->srcXInBytes, c->srcY, c->srcZ,
                              c->srcPitch, c->srcHeight, c->WidthInBytes, c->Height, c->Depth}));
  REQUIRE_OK(check_region(
      "destination", {c->dstMemoryType, c->dstDevice, c->dstXInBytes, c->dstY, c->dstZ, c->dstPitch,
                      c->dstHeight, c->WidthInBytes, c->Height, c->Depth}));
  return check_stream(stream);
}

inline CUresult cuMemsetD8_v2(CUdeviceptr start, unsigned char, size_t count) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(allocation_holding(start, count), INVALID_VALUE);
  return CUDA_SUCCESS;
}

inline CUresult cuMemsetD32_v2(CUdeviceptr start, unsigned int, size_t count) {
  REQUIRE(start % 4 == 0, INVALID_VALUE);
  return api::cuMemsetD8_v2(start, 0, 4 * count);
}

inline CUresult cuMemsetD8Async(CUdeviceptr start, unsigned char value, size_t count,
                                CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  return api::cuMemsetD8_v2(start, value, count);
}

inline CUresult cuMemsetD32Async(CUdeviceptr start, unsigned int value, size_t count,
                                 CUstream stream) {
  REQUIRE_OK(check_stream(stream));
  return api::cuMemsetD32_v2(start, value, count);
}

inline CUresult cuMemsetD2D8Async(CUdeviceptr start, size_t pitch, unsigned char value,
                                  size_t width, size_t height, CUstream stream) {
  REQUIRE(height > 0 && pitch >= width, INVALID_VALUE);
  return api::cuMemsetD8Async(start, value, (height - 1) * pitch + width, stream);
}

}  // namespace host::api
