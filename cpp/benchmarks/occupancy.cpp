#include "twin.hpp"

TWIN(occupancy, max_active_blocks) {
  const auto kernel = bench.kernel(bench.constant("KERNELS"), "store_float");
  int blocks;
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 0);
  return {status};
}

TWIN(occupancy, max_potential_block_size) {
  const auto kernel = bench.kernel(bench.constant("KERNELS"), "store_float");
  int grid, block;
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel, nullptr, 0, 0);
  return {status};
}

TWIN(occupancy, available_shared_memory) {
  const auto kernel = bench.kernel(bench.constant("KERNELS"), "store_float");
  size_t bytes;
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuOccupancyAvailableDynamicSMemPerBlock(&bytes, kernel, 1, 256);
  return {status};
}
