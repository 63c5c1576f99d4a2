// Attributes of device pointers.
#pragma once

#include "entry.hpp"

namespace host::api {

// Writes one attribute, or its null value for a pointer that the driver does not know.
inline CUresult write_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr pointer) {
  const bool known = !kChecking || allocation_holding(pointer, 1);
  REQUIRE(data, INVALID_VALUE);
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *static_cast<unsigned int*>(data) = known ? CU_MEMORYTYPE_DEVICE : 0;
      return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      *static_cast<CUdeviceptr*>(data) = known ? pointer : 0;
      return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      *static_cast<void**>(data) = nullptr;
      return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      *static_cast<unsigned long long*>(data) = known ? (pointer >> 9) & 0xffffff : 0;
      return CUDA_SUCCESS;
    default:
      return refuse();
  }
}

inline CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute,
                                      CUdeviceptr pointer) {
  REQUIRE(allocation_holding(pointer, 1), INVALID_VALUE);
  REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER, INVALID_VALUE);  // none is mapped
  return write_attribute(data, attribute, pointer);
}

inline CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute* attributes,
                                       void** data, CUdeviceptr pointer) {
  REQUIRE(attributes && data, INVALID_VALUE);
  note("attributes", attributes, count);
  for (unsigned int i = 0; i < count; ++i) {
    if (const CUresult status = write_attribute(data[i], attributes[i], pointer)) return status;
  }
  return CUDA_SUCCESS;
}

}  // namespace host::api
