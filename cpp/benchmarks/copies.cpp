#include "twin.hpp"

template <class Copy>
static Copy describe_copy(CUdeviceptr destination, CUdeviceptr source) {
  Copy copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = destination;
  copy.srcDevice = source;
  copy.srcPitch = copy.dstPitch = 512;
  copy.WidthInBytes = 16;
  copy.Height = 4;
  return copy;
}

TWIN(copies, memcpy_htod_async) {
  const auto device = bench.memory(8);
  void* host = bench.pinned_memory(8);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyHtoDAsync(device, host, 8, stream);
  return {status};
}

TWIN(copies, memcpy_dtoh_async) {
  const auto device = bench.memory(8);
  void* host = bench.pinned_memory(8);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyDtoHAsync(host, device, 8, stream);
  return {status};
}

TWIN(copies, memcpy_dtod_async) {
  const auto pointers = bench.allocations(2, 8);
  const auto destination = pointers[0], source = pointers[1];
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyDtoDAsync(destination, source, 8, stream);
  return {status};
}

TWIN(copies, memcpy_async) {
  const auto pointers = bench.allocations(2, 8);
  const auto destination = pointers[0], source = pointers[1];
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyAsync(destination, source, 8, stream);
  return {status};
}

TWIN(copies, memcpy_2d_async) {
  const auto pointers = bench.allocations(2, 4096);
  const auto region = describe_copy<CUDA_MEMCPY2D>(pointers[0], pointers[1]);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpy2DAsync(&region, stream);
  return {status};
}

TWIN(copies, memcpy_2d_building_struct) {
  const auto pointers = bench.allocations(2, 4096);
  const auto destination = pointers[0], source = pointers[1];
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) {
    const auto region = describe_copy<CUDA_MEMCPY2D>(destination, source);
    status = cuMemcpy2DAsync(&region, stream);
  }
  return {status};
}

TWIN(copies, memcpy_3d_async) {
  const auto pointers = bench.allocations(2, 4096);
  auto region = describe_copy<CUDA_MEMCPY3D>(pointers[0], pointers[1]);
  region.srcHeight = region.dstHeight = 4;
  region.Depth = 2;
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpy3DAsync(&region, stream);
  return {status};
}

TWIN(copies, memset_d8_async) {
  const auto device = bench.memory(64);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemsetD8Async(device, 7, 64, stream);
  return {status};
}

TWIN(copies, memset_d32_async) {
  const auto device = bench.memory(64);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemsetD32Async(device, 7, 16, stream);
  return {status};
}

TWIN(copies, memset_2d_async) {
  const auto device = bench.memory(2048);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemsetD2D8Async(device, 512, 7, 16, 4, stream);
  return {status};
}

TWIN(copies, memset_d32) {
  const auto device = bench.memory(64);
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemsetD32(device, 7, 16);
  return {status};
}
