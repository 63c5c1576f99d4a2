#include "twin.hpp"

// Drivers before CUDA 12.8 lack this symbol. The module must load there, and the case is skipped.
#pragma weak cuTensorMapEncodeIm2colWide

static void* tensor(Bench& bench) { return reinterpret_cast<void*>(bench.memory(1 << 20)); }

TWIN(tensormap, tensor_map_encode_tiled) {
  void* address = tensor(bench);
  const cuuint64_t dimensions[] = {128, 128}, strides[] = {512};
  const cuuint32_t box[] = {64, 64}, steps[] = {1, 1};
  CUtensorMap map;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, address, dimensions,
                                    strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                    CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  return {status};
}

TWIN(tensormap, tensor_map_encode_im2col) {
  void* address = tensor(bench);
  const cuuint64_t dimensions[] = {32, 64, 64}, strides[] = {64, 4096};
  const cuuint32_t steps[] = {1, 1, 1};
  const int corner[] = {0};
  CUtensorMap map;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuTensorMapEncodeIm2col(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 3, address, dimensions, strides, corner, corner, 32,
        32, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  return {status};
}

TWIN(tensormap, tensor_map_encode_im2col_wide) {
  void* address = tensor(bench);
  const cuuint64_t dimensions[] = {32, 64, 64}, strides[] = {64, 4096};
  const cuuint32_t steps[] = {1, 1, 1};
  CUtensorMap map;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuTensorMapEncodeIm2colWide(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 3, address, dimensions, strides, 0, 0, 32, 32, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_IM2COL_WIDE_MODE_W, CU_TENSOR_MAP_SWIZZLE_128B,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  return {status};
}
