#include "twin.hpp"

TWIN(pinned, host_alloc_free) {
  bench.pinned_memory(1024);
  void* pointer{};
  CUresult allocated{}, freed{};
  for (auto _ : bench.loop()) {
    allocated = cuMemHostAlloc(&pointer, 1024, 0);
    freed = cuMemFreeHost(pointer);
  }
  return {allocated, freed};
}

TWIN(pinned, host_register_unregister) {
  const auto page = bench.once<void*>("host_page");
  CUresult registered{}, unregistered{};
  for (auto _ : bench.loop()) {
    registered = cuMemHostRegister(page, 4096, 0);
    unregistered = cuMemHostUnregister(page);
  }
  return {registered, unregistered};
}

TWIN(pinned, host_get_device_pointer) {
  void* host = bench.pinned_memory(8);
  CUdeviceptr device;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemHostGetDevicePointer(&device, host, 0);
  return {status};
}
