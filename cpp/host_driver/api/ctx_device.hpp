// One device and its primary context.
#pragma once

#include <chrono>
#include <thread>

#include "entry.hpp"

namespace host::api {

inline CUresult cuDeviceGetCount(int* count) {
  REQUIRE(count, INVALID_VALUE);
  *count = 1;
  return CUDA_SUCCESS;
}

inline CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  REQUIRE(device, INVALID_VALUE);
  REQUIRE(ordinal == 0, INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

inline CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  REQUIRE(name && length > 0, INVALID_VALUE);
  REQUIRE(device == 0, INVALID_DEVICE);
  std::snprintf(name, length, "none (host driver)");
  return CUDA_SUCCESS;
}

inline CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  REQUIRE(value, INVALID_VALUE);
  REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
  REQUIRE(device == 0, INVALID_DEVICE);
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      *value = settings.major;
      break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      *value = settings.minor;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = 1024;
      break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
      *value = 1;
      break;
    default:
      *value = 0;
  }
  return CUDA_SUCCESS;
}

inline CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  REQUIRE(context, INVALID_VALUE);
  REQUIRE(device == 0, INVALID_DEVICE);
  if (primary_retains++ == 0) {
    std::this_thread::sleep_for(std::chrono::duration<double>(settings.context_seconds));
  }
  *context = kPrimaryContext;
  return CUDA_SUCCESS;
}

inline CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  REQUIRE(device == 0, INVALID_DEVICE);
  REQUIRE(primary_retains > 0, INVALID_CONTEXT);
  --primary_retains;
  if constexpr (kChecking) {
    if (primary_retains == 0) objects.clear();  // the last release resets the context
  }
  return CUDA_SUCCESS;
}

inline CUresult cuCtxGetCurrent(CUcontext* context) {
  REQUIRE(context, INVALID_VALUE);
  *context = current_context;
  return CUDA_SUCCESS;
}

inline CUresult cuCtxSetCurrent(CUcontext context) {
  REQUIRE(!context || context == kPrimaryContext, INVALID_CONTEXT);
  current_context = context;
  return CUDA_SUCCESS;
}

inline CUresult cuCtxGetDevice(CUdevice* device) {
  REQUIRE(device, INVALID_VALUE);
  REQUIRE(has_context(), INVALID_CONTEXT);
  *device = 0;
  return CUDA_SUCCESS;
}

inline CUresult cuCtxSynchronize() {
  REQUIRE(has_context(), INVALID_CONTEXT);
  return CUDA_SUCCESS;
}

}  // namespace host::api
