// Modules and their functions. Only cubins are loaded.
#pragma once

#include "cubin.hpp"
#include "entry.hpp"

namespace host::api {

inline CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const Cubin cubin(image);
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(module && image, INVALID_VALUE);
  REQUIRE(cubin.valid(), INVALID_IMAGE);
  REQUIRE(cubin.architecture() / 10 == settings.major, NO_BINARY_FOR_GPU);
  REQUIRE(cubin.architecture() % 10 <= settings.minor, NO_BINARY_FOR_GPU);
  const auto loaded = *module = make<CUmodule>(Kind::module);
  if constexpr (kChecking) {
    note_bytes("image", image, cubin.size());
    for (const auto& [name, sizes] : cubin.kernels()) {
      objects.emplace(next_address, Object{Kind::function, 0, address_of(loaded), name, sizes});
      next_address += 512;
    }
  }
  return CUDA_SUCCESS;
}

inline CUresult cuModuleUnload(CUmodule module) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(is_live(Kind::module, module), INVALID_VALUE);
  if constexpr (kChecking) {
    for (auto it = objects.begin(); it != objects.end();) {
      it = it->second.owner == address_of(module) ? objects.erase(it) : std::next(it);
    }
  }
  destroy(module);
  return CUDA_SUCCESS;
}

inline CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  REQUIRE(has_context(), INVALID_CONTEXT);
  REQUIRE(function && name && is_live(Kind::module, module), INVALID_VALUE);
  uint64_t address = address_of(module) + 512;
  if constexpr (kChecking) {
    note("name", name, std::strlen(name));
    const auto kernel = std::find_if(objects.begin(), objects.end(), [&](const auto& item) {
      return item.second.owner == address_of(module) && item.second.name == name;
    });
    REQUIRE(kernel != objects.end(), NOT_FOUND);
    address = kernel->first;
  }
  *function = reinterpret_cast<CUfunction>(address);
  return CUDA_SUCCESS;
}

inline CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute,
                                   CUfunction function) {
  REQUIRE(is_live(Kind::function, function), INVALID_HANDLE);
  REQUIRE(value && attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return CUDA_SUCCESS;
}

}  // namespace host::api
