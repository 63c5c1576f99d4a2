// Tensor maps. The rules for the packed 4-bit and 6-bit types are not implemented.
#pragma once

#include <cstring>

#include "entry.hpp"

namespace host::api {

// The arguments that the three encoders share.
struct Tensor {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* dimensions;
  const cuuint64_t* strides;
  const cuuint32_t* element_strides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;

  size_t element_bytes() const {
    constexpr size_t bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    return bytes[type];
  }
};

inline CUresult check_layout(const Tensor& t) {
  const size_t alignment = t.interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
  REQUIRE(address_of(t.address) % alignment == 0, INVALID_VALUE);
  REQUIRE(allocation_holding(address_of(t.address), 1), INVALID_VALUE);
  REQUIRE(t.dimensions && t.element_strides && (t.strides || t.rank == 1), INVALID_VALUE);
  for (cuuint32_t i = 0; i < t.rank; ++i) {
    REQUIRE(t.dimensions[i] >= 1 && t.dimensions[i] <= cuuint64_t{1} << 31, INVALID_VALUE);
    REQUIRE(t.element_strides[i] >= 1 && t.element_strides[i] <= 8, INVALID_VALUE);
  }
  for (cuuint32_t i = 0; i + 1 < t.rank; ++i) {
    const cuuint64_t step = i == 0 ? t.element_bytes() : t.strides[i - 1];
    REQUIRE(t.strides[i] % alignment == 0 && t.strides[i] < cuuint64_t{1} << 40, INVALID_VALUE);
    REQUIRE(t.strides[i] / step >= t.dimensions[i], INVALID_VALUE);
  }
  note("globalAddress", &t.address, 1);
  note("globalDim", t.dimensions, t.rank);
  note("globalStrides", t.strides, t.rank - 1);
  note("elementStrides", t.element_strides, t.rank);
  return CUDA_SUCCESS;
}

inline CUresult check_tensor(const CUtensorMap* map, const Tensor& t, cuuint32_t least_rank) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(settings.major >= 9, NOT_SUPPORTED);
  REQUIRE(map && t.rank >= least_rank && t.rank <= 5, INVALID_VALUE);
  REQUIRE(t.type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ, NOT_SUPPORTED);
  REQUIRE(t.interleave <= CU_TENSOR_MAP_INTERLEAVE_32B, INVALID_VALUE);
  REQUIRE(t.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE || t.rank >= 3, INVALID_VALUE);
  REQUIRE(t.swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B, INVALID_VALUE);
  REQUIRE(t.interleave != CU_TENSOR_MAP_INTERLEAVE_32B || t.swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
          INVALID_VALUE);
  REQUIRE(t.promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, INVALID_VALUE);
  REQUIRE(t.fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || t.type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
          INVALID_VALUE);
  return check_layout(t);
}

// The innermost side of the box must fit in the swizzle's span.
inline CUresult check_inner_side(const Tensor& t, size_t elements) {
  const bool swizzled =
      t.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && t.swizzle != CU_TENSOR_MAP_SWIZZLE_NONE;
  const size_t span = 16 << std::min<int>(t.swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
  REQUIRE(!swizzled || elements * t.element_bytes() <= span, INVALID_VALUE);
  return CUDA_SUCCESS;
}

inline CUresult check_corners(int lower, int upper, int limit, cuuint64_t dimension) {
  REQUIRE(lower >= -limit && lower < limit && upper >= -limit && upper < limit, INVALID_VALUE);
  REQUIRE(static_cast<int64_t>(dimension) + upper - lower > 0, INVALID_VALUE);
  return CUDA_SUCCESS;
}

// Some releases of cuda.bindings misalign the map, so this is a remark and not a failure.
inline CUresult write_map(void* map) {
  if constexpr (kChecking) {
    if (address_of(map) % 64) recorder.remark = "the CUtensorMap is not aligned to 64 bytes";
  }
  std::memset(map, 0, sizeof(CUtensorMap));
  return CUDA_SUCCESS;
}

inline CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                       void* address, const cuuint64_t* dimensions,
                                       const cuuint64_t* strides, const cuuint32_t* box,
                                       const cuuint32_t* element_strides,
                                       CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                       CUtensorMapL2promotion promotion,
                                       CUtensorMapFloatOOBfill fill) {
  const Tensor t{type,       rank,    address,   dimensions, strides, element_strides,
                 interleave, swizzle, promotion, fill};
  REQUIRE_OK(check_tensor(map, t, 1));
  REQUIRE(box, INVALID_VALUE);
  for (cuuint32_t i = 0; i < rank; ++i) REQUIRE(box[i] >= 1 && box[i] <= 256, INVALID_VALUE);
  REQUIRE(interleave != CU_TENSOR_MAP_INTERLEAVE_NONE || box[0] * t.element_bytes() % 16 == 0,
          INVALID_VALUE);
  REQUIRE_OK(check_inner_side(t, box[0]));
  note("boxDim", box, rank);
  return write_map(map);
}

inline CUresult cuTensorMapEncodeIm2col(
    CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
    const cuuint64_t* dimensions, const cuuint64_t* strides, const int* lower, const int* upper,
    cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* element_strides,
    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  const Tensor t{type,       rank,    address,   dimensions, strides, element_strides,
                 interleave, swizzle, promotion, fill};
  REQUIRE_OK(check_tensor(map, t, 3));
  REQUIRE(lower && upper && channels <= 256 && pixels <= 1024, INVALID_VALUE);
  const int limit = rank == 3 ? 32768 : rank == 4 ? 128 : 16;
  for (cuuint32_t i = 0; i + 2 < rank; ++i) {
    REQUIRE_OK(check_corners(lower[i], upper[i], limit, dimensions[i + 1]));
  }
  REQUIRE_OK(check_inner_side(t, channels));
  note("pixelBoxLowerCorner", lower, rank - 2);
  note("pixelBoxUpperCorner", upper, rank - 2);
  return write_map(map);
}

inline CUresult cuTensorMapEncodeIm2colWide(
    CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
    const cuuint64_t* dimensions, const cuuint64_t* strides, int lower, int upper,
    cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* element_strides,
    CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  const Tensor t{type,       rank,    address,   dimensions, strides, element_strides,
                 interleave, swizzle, promotion, fill};
  REQUIRE(settings.major >= 10, NOT_SUPPORTED);
  REQUIRE_OK(check_tensor(map, t, 3));
  REQUIRE(mode <= CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 && channels <= 256, INVALID_VALUE);
  REQUIRE(mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 || pixels <= 1024, INVALID_VALUE);
  REQUIRE(swizzle >= CU_TENSOR_MAP_SWIZZLE_64B && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B,
          INVALID_VALUE);
  REQUIRE_OK(check_corners(lower, upper, 32768, dimensions[1]));
  REQUIRE_OK(check_inner_side(t, channels));
  return write_map(map);
}

}  // namespace host::api
