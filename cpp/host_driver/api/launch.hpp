// Kernel launches. No kernel runs.
#pragma once

#include "entry.hpp"

namespace host::api {

struct Extent {
  uint64_t x, y, z;
};

// These limits hold for every compute capability from 7.5 on.
inline CUresult check_shape(CUfunction function, Extent grid, Extent block,
                            unsigned int shared_bytes) {
  REQUIRE(grid.x && grid.y && grid.z && block.x && block.y && block.z, INVALID_VALUE);
  REQUIRE(grid.x <= 0x7fffffff && grid.y <= 65535 && grid.z <= 65535, INVALID_VALUE);
  REQUIRE(block.x <= 1024 && block.y <= 1024 && block.z <= 64, INVALID_VALUE);
  REQUIRE(block.x * block.y * block.z <= 1024, INVALID_VALUE);
  REQUIRE(shared_bytes <= object(function).shared_limit, INVALID_VALUE);
  return CUDA_SUCCESS;
}

// The buffer form carries its own size, which must cover the kernel's parameters.
inline CUresult check_parameter_buffer(void** extra, size_t needed) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    const bool is_buffer = *extra == CU_LAUNCH_PARAM_BUFFER_POINTER;
    REQUIRE(is_buffer || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE, INVALID_VALUE);
    if (is_buffer) buffer = extra[1];
    if (!is_buffer) size = static_cast<const size_t*>(extra[1]);
  }
  REQUIRE(needed == 0 || (buffer && size && *size >= needed), INVALID_VALUE);
  if (buffer && size) note_bytes("extra", buffer, *size);
  return CUDA_SUCCESS;
}

// Records each parameter with the size that the kernel's image gives it.
inline CUresult check_parameters(CUfunction function, void** parameters, void** extra) {
  const auto& sizes = object(function).parameters;
  size_t total = 0;
  for (const size_t size : sizes) total += size;
  REQUIRE(total <= 32764, INVALID_VALUE);  // from compute capability 7.0 on
  REQUIRE(!(parameters && extra), INVALID_VALUE);
  if (extra) return check_parameter_buffer(extra, total);
  REQUIRE(parameters || sizes.empty(), INVALID_VALUE);
  for (size_t i = 0; i < sizes.size(); ++i) {
    REQUIRE(parameters[i], INVALID_VALUE);
    note_bytes(("kernelParams[" + std::to_string(i) + "]").c_str(), parameters[i], sizes[i]);
  }
  return CUDA_SUCCESS;
}

inline CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                               unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                               unsigned int block_z, unsigned int shared_bytes, CUstream stream,
                               void** parameters, void** extra) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_launchable(function), INVALID_HANDLE);
  REQUIRE_OK(check_stream(stream));
  REQUIRE_OK(
      check_shape(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes));
  REQUIRE_OK(check_parameters(function, parameters, extra));
  // A user's case compiles its own copy of a kernel, so a kernel goes by its name.
  if constexpr (kChecking) recorder.arguments["f"] = object(function).name;
  return CUDA_SUCCESS;
}

// All blocks must be resident at once. Every device can hold one on each multiprocessor.
inline CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned int grid_x,
                                          unsigned int grid_y, unsigned int grid_z,
                                          unsigned int block_x, unsigned int block_y,
                                          unsigned int block_z, unsigned int shared_bytes,
                                          CUstream stream, void** parameters) {
  REQUIRE(uint64_t{grid_x} * grid_y * grid_z <= kMultiprocessors, COOPERATIVE_LAUNCH_TOO_LARGE);
  return api::cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                             shared_bytes, stream, parameters, nullptr);
}

// Records the first word of each value, which is all of it for the attributes in use here.
inline CUresult check_attributes(const CUlaunchAttribute* attributes, unsigned int count) {
  REQUIRE(attributes || count == 0, INVALID_VALUE);
  for (unsigned int i = 0; i < count; ++i) {
    const std::string name = "config->attrs[" + std::to_string(i) + "]";
    note((name + ".id").c_str(), &attributes[i].id, 1);
    note((name + ".value").c_str(), &attributes[i].value.priority, 1);
  }
  return CUDA_SUCCESS;
}

inline CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function,
                                 void** parameters, void** extra) {
  REQUIRE(config, INVALID_VALUE);
  REQUIRE_OK(check_attributes(config->attrs, config->numAttrs));
  note("config->gridDim, blockDim and sharedMemBytes", &config->gridDimX, 7);
  NOTE(config->hStream);
  return api::cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
                             config->blockDimX, config->blockDimY, config->blockDimZ,
                             config->sharedMemBytes, config->hStream, parameters, extra);
}

}  // namespace host::api
