#include "twin.hpp"

TWIN(pool, alloc_from_pool_free) {
  const auto pool = bench.once<CUmemoryPool>("warm_pool");
  const auto stream = bench.stream();
  CUdeviceptr pointer{};
  CUresult allocated{}, freed{};
  for (auto _ : bench.loop()) {
    allocated = cuMemAllocFromPoolAsync(&pointer, 1024, pool, stream);
    freed = cuMemFreeAsync(pointer, stream);
  }
  return {allocated, freed};
}

TWIN(pool, pool_get_attribute) {
  const auto pool = bench.once<CUmemoryPool>("warm_pool");
  cuuint64_t value;
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &value);
  return {status};
}

TWIN(pool, pool_trim) {
  const auto pool = bench.once<CUmemoryPool>("warm_pool");
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemPoolTrimTo(pool, 1 << 30);
  return {status};
}

TWIN(pool, device_get_default_pool) {
  const auto device = bench.device();
  CUmemoryPool pool;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuDeviceGetDefaultMemPool(&pool, device);
  return {status};
}
