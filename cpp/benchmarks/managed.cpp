#include "twin.hpp"

// Drivers before CUDA 12.2 lack these. The module must load there, and the cases are skipped.
#pragma weak cuMemPrefetchAsync_v2
#pragma weak cuMemAdvise_v2

static CUmemLocation on_device(Bench& bench) {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = bench.device_ordinal();
  return location;
}

TWIN(managed, managed_alloc_free) {
  bench.once("managed_memory");
  CUdeviceptr pointer{};
  CUresult allocated{}, freed{};
  for (auto _ : bench.loop()) {
    allocated = cuMemAllocManaged(&pointer, 1024, CU_MEM_ATTACH_GLOBAL);
    freed = cuMemFree(pointer);
  }
  return {allocated, freed};
}

TWIN(managed, prefetch_async) {
  const auto pointer = bench.once<CUdeviceptr>("managed_memory");
  const auto location = on_device(bench);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemPrefetchAsync(pointer, 4096, location, 0, stream);
  return {status};
}

TWIN(managed, advise) {
  const auto pointer = bench.once<CUdeviceptr>("managed_memory");
  const auto location = on_device(bench);
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuMemAdvise(pointer, 4096, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, location);
  return {status};
}
