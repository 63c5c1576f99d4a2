#include "twin.hpp"

TWIN(ctx_device, ctx_get_current) {
  CUcontext context;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuCtxGetCurrent(&context);
  return {status};
}

TWIN(ctx_device, ctx_set_current) {
  const auto context = bench.context();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuCtxSetCurrent(context);
  return {status};
}

TWIN(ctx_device, ctx_get_device) {
  CUdevice device;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuCtxGetDevice(&device);
  return {status};
}

TWIN(ctx_device, device_get) {
  const int ordinal = bench.device_ordinal();
  CUdevice device;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuDeviceGet(&device, ordinal);
  return {status};
}

TWIN(ctx_device, device_get_attribute) {
  const auto device = bench.device();
  int major;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  }
  return {status};
}

TWIN(ctx_device, device_primary_ctx_retain) {
  const auto device = bench.device();
  CUcontext context;
  CUresult retained{}, released{};
  for (auto _ : bench.loop()) {
    retained = cuDevicePrimaryCtxRetain(&context, device);
    released = cuDevicePrimaryCtxRelease(device);
  }
  return {retained, released};
}

TWIN(ctx_device, ctx_push_pop) {
  const auto context = bench.context();
  CUcontext previous;
  CUresult pushed{}, popped{};
  for (auto _ : bench.loop()) {
    pushed = cuCtxPushCurrent(context);
    popped = cuCtxPopCurrent(&previous);
  }
  return {pushed, popped};
}

TWIN(ctx_device, ctx_synchronize) {
  CUresult status{};
  for (auto _ : bench.loop()) status = cuCtxSynchronize();
  return {status};
}

TWIN(ctx_device, ctx_get_limit) {
  size_t size;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE);
  return {status};
}

TWIN(ctx_device, device_get_count) {
  int count;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuDeviceGetCount(&count);
  return {status};
}
