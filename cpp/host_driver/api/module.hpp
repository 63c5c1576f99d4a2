// Modules, libraries, and the functions and kernels in them. Only cubins are loaded.
#pragma once

#include "cubin.hpp"
#include "entry.hpp"

namespace host::api {

// A library's kernel has its function this far above it.
inline constexpr uint64_t kFunctionOffset = 256;

template <class Handle>
CUresult load(Kind kind, Handle* handle, const void* image) {
  const Cubin cubin(image);
  REQUIRE(handle && image, INVALID_VALUE);
  REQUIRE(cubin.valid(), INVALID_IMAGE);
  REQUIRE(cubin.architecture() / 10 == settings.major, NO_BINARY_FOR_GPU);
  REQUIRE(cubin.architecture() % 10 <= settings.minor, NO_BINARY_FOR_GPU);
  *handle = make<Handle>(kind);
  if constexpr (kChecking) {
    note_bytes("image", image, cubin.size());
    for (const auto& [name, sizes] : cubin.kernels()) {
      Object part{Kind::function, 0, address_of(*handle), name, sizes};
      objects.emplace(next_address + kFunctionOffset, part);
      part.kind = Kind::kernel;
      if (kind == Kind::library) objects.emplace(next_address, part);
      next_address += 2 * kFunctionOffset;
    }
  }
  return CUDA_SUCCESS;
}

template <class Handle>
CUresult find(Kind kind, Handle* handle, uint64_t owner, [[maybe_unused]] const char* name) {
  REQUIRE(handle && name, INVALID_VALUE);
  uint64_t address = owner + 512;
  if constexpr (kChecking) {
    note("name", name, std::strlen(name));
    const auto part = std::find_if(objects.begin(), objects.end(), [&](const auto& item) {
      return item.second.kind == kind && item.second.owner == owner && item.second.name == name;
    });
    REQUIRE(part != objects.end(), NOT_FOUND);
    address = part->first;
  }
  *handle = reinterpret_cast<Handle>(address);
  return CUDA_SUCCESS;
}

inline CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  return load(Kind::module, module, image);
}

inline CUresult cuModuleUnload(CUmodule module) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::module, module), INVALID_VALUE);
  destroy_with_parts(module);
  return CUDA_SUCCESS;
}

inline CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::module, module), INVALID_VALUE);
  return find(Kind::function, function, address_of(module), name);
}

inline CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute,
                                   CUfunction function) {
  REQUIRE(is_launchable(function), INVALID_HANDLE);
  REQUIRE(value && attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return CUDA_SUCCESS;
}

inline CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  REQUIRE(is_live(Kind::function, function), INVALID_HANDLE);
  // Those before this one are read-only.
  REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
  REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX && value >= -1, INVALID_VALUE);
  if (kChecking && attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    REQUIRE(value >= 0 && value <= kSharedOptIn, INVALID_VALUE);
    object(function).shared_limit = value;
  }
  return CUDA_SUCCESS;
}

inline CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* jit_options,
                                  void**, unsigned int jit_count, CUlibraryOption* options, void**,
                                  unsigned int count) {
  REQUIRE((jit_options || jit_count == 0) && (options || count == 0), INVALID_VALUE);
  // A caller with no options may pass null or an empty array.
  note("jitOptions", jit_options, jit_count);
  note("jitOptionsValues", jit_options, 0);
  note("libraryOptions", options, count);
  note("libraryOptionValues", options, 0);
  return load(Kind::library, library, image);
}

inline CUresult cuLibraryUnload(CUlibrary library) {
  REQUIRE(is_live(Kind::library, library), INVALID_VALUE);
  destroy_with_parts(library);
  return CUDA_SUCCESS;
}

inline CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  REQUIRE(is_live(Kind::library, library), INVALID_HANDLE);
  return find(Kind::kernel, kernel, address_of(library), name);
}

inline CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(function, INVALID_VALUE);
  REQUIRE(is_live(Kind::kernel, kernel), INVALID_HANDLE);
  *function = reinterpret_cast<CUfunction>(address_of(kernel) + kFunctionOffset);
  return CUDA_SUCCESS;
}

inline CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                                     CUdevice device) {
  REQUIRE(is_live(Kind::kernel, kernel), INVALID_HANDLE);
  REQUIRE(device == 0, INVALID_DEVICE);
  return api::cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel));
}

}  // namespace host::api
