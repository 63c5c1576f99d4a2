#include "twin.hpp"

TWIN(memory, mem_alloc_free) {
  bench.memory(1024);
  CUdeviceptr pointer{};
  CUresult allocated{}, freed{};
  for (auto _ : bench.loop()) {
    allocated = cuMemAlloc(&pointer, 1024);
    freed = cuMemFree(pointer);
  }
  return {allocated, freed};
}

TWIN(memory, mem_alloc_async_free_async) {
  bench.once("warm_pool");
  const auto stream = bench.stream();
  CUdeviceptr pointer{};
  CUresult allocated{}, freed{};
  for (auto _ : bench.loop()) {
    allocated = cuMemAllocAsync(&pointer, 1024, stream);
    freed = cuMemFreeAsync(pointer, stream);
  }
  return {allocated, freed};
}

TWIN(memory, memcpy_htod) {
  const auto device = bench.memory(8);
  const void* host = bench.host_array(8);
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyHtoD(device, host, 8);
  return {status};
}

TWIN(memory, memcpy_dtoh) {
  const auto device = bench.memory(8);
  void* host = bench.host_array(8);
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyDtoH(host, device, 8);
  return {status};
}

TWIN(memory, memcpy_dtod) {
  const auto pointers = bench.allocations(2, 8);
  const auto destination = pointers[0], source = pointers[1];
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyDtoD(destination, source, 8);
  return {status};
}

TWIN(memory, memcpy_htod_address) {
  const auto device = bench.memory(8);
  const void* host = bench.host_array(8);
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyHtoD(device, host, 8);
  return {status};
}

TWIN(memory, mem_get_info) {
  size_t free, total;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemGetInfo(&free, &total);
  return {status};
}

TWIN(memory, mem_get_address_range) {
  const auto device = bench.memory(1024);
  CUdeviceptr base;
  size_t size;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemGetAddressRange(&base, &size, device);
  return {status};
}
