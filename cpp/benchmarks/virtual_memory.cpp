#include "twin.hpp"

static CUmemAllocationProp properties(Bench& bench) {
  CUmemAllocationProp wanted{};
  wanted.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  wanted.location.id = bench.device_ordinal();
  return wanted;
}

TWIN(virtual_memory, get_granularity) {
  const auto wanted = properties(bench);
  size_t size;
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuMemGetAllocationGranularity(&size, &wanted, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  return {status};
}

TWIN(virtual_memory, address_reserve_free) {
  const auto size = bench.once<size_t>("granularity");
  CUdeviceptr start{};
  CUresult reserved{}, freed{};
  for (auto _ : bench.loop()) {
    reserved = cuMemAddressReserve(&start, size, 0, 0, 0);
    freed = cuMemAddressFree(start, size);
  }
  return {reserved, freed};
}

TWIN(virtual_memory, create_release) {
  const auto size = bench.once<size_t>("granularity");
  const auto wanted = properties(bench);
  CUmemGenericAllocationHandle handle{};
  CUresult created{}, released{};
  for (auto _ : bench.loop()) {
    created = cuMemCreate(&handle, size, &wanted, 0);
    released = cuMemRelease(handle);
  }
  return {created, released};
}

TWIN(virtual_memory, map_set_access_unmap) {
  const auto size = bench.once<size_t>("granularity");
  const auto start = bench.once<CUdeviceptr>("unmapped", 0);
  const auto handle = bench.once<CUmemGenericAllocationHandle>("unmapped", 1);
  const CUmemAccessDesc access{properties(bench).location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUresult mapped{}, opened{}, removed{};
  for (auto _ : bench.loop()) {
    mapped = cuMemMap(start, size, 0, handle, 0);
    opened = cuMemSetAccess(start, size, &access, 1);
    removed = cuMemUnmap(start, size);
  }
  return {mapped, opened, removed};
}
