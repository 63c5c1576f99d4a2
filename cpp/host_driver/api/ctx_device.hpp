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
  constexpr char kName[] = "none (host driver)";
  if (length >= static_cast<int>(sizeof kName)) {
    std::memcpy(name, kName, sizeof kName);
  } else {
    for (int i = 0; i < length; ++i) name[i] = i + 1 < length ? kName[i] : 0;
  }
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
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      *value = 1024;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      *value = 64;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      *value = 0x7fffffff;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      *value = 65535;
      break;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      *value = 32;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      *value = 2048;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      *value = 48 * 1024;
      break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      *value = kSharedOptIn;
      break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      *value = kMultiprocessors;
      break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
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
  REQUIRE(std::none_of(objects.begin(), objects.end(),
                       [](const auto& item) {
                         return item.second.kind == Kind::stream && item.second.active;
                       }),
          STREAM_CAPTURE_UNSUPPORTED);
  return CUDA_SUCCESS;
}

// There is one context, so one bit says what each entry of the stack holds.
inline thread_local uint64_t context_stack __attribute__((tls_model("initial-exec"))) = 0;

inline CUresult cuCtxPushCurrent_v2(CUcontext context) {
  REQUIRE(context == kPrimaryContext && primary_retains > 0, INVALID_CONTEXT);
  context_stack = context_stack << 1 | (current_context != nullptr);
  current_context = context;
  return CUDA_SUCCESS;
}

inline CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  if (context) *context = current_context;
  current_context = context_stack & 1 ? kPrimaryContext : nullptr;
  context_stack >>= 1;
  return CUDA_SUCCESS;
}

inline CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(value, INVALID_VALUE);
  REQUIRE(limit < CU_LIMIT_MAX, UNSUPPORTED_LIMIT);
  *value = 1024;
  return CUDA_SUCCESS;
}

}  // namespace host::api
