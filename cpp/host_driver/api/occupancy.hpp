// Occupancy queries, for a multiprocessor that only its 2,048 threads limit.
#pragma once

#include "entry.hpp"

namespace host::api {

inline CUresult check_query(const void* output, CUfunction function, int block_size) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(output && is_launchable(function) && block_size > 0, INVALID_VALUE);
  return CUDA_SUCCESS;
}

inline CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function,
                                                            int block_size, size_t) {
  REQUIRE_OK(check_query(blocks, function, block_size));
  *blocks = 2048 / std::max(block_size, 64);
  return CUDA_SUCCESS;
}

inline CUresult cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size,
                                                 CUfunction function, CUoccupancyB2DSize, size_t,
                                                 int limit) {
  REQUIRE(block_size && limit >= 0, INVALID_VALUE);
  REQUIRE_OK(check_query(grid_size, function, 1));
  *block_size = limit > 0 ? std::min(limit, 1024) : 1024;
  *grid_size = 2 * kMultiprocessors;
  return CUDA_SUCCESS;
}

inline CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, CUfunction function,
                                                        int blocks, int block_size) {
  REQUIRE(blocks > 0, INVALID_VALUE);
  REQUIRE_OK(check_query(bytes, function, block_size));
  *bytes = 48 * 1024;
  return CUDA_SUCCESS;
}

}  // namespace host::api
