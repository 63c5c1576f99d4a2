#include "twin.hpp"

TWIN(pointer_attributes, pointer_get_attribute) {
  const auto pointer = bench.memory(256 * 1024);
  unsigned int type;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer);
  }
  return {status};
}

TWIN(pointer_attributes, pointer_get_attributes) {
  const auto pointer = bench.memory(256 * 1024);
  CUpointer_attribute attributes[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
      CU_POINTER_ATTRIBUTE_HOST_POINTER, CU_POINTER_ATTRIBUTE_BUFFER_ID};
  unsigned int type;
  CUdeviceptr on_device;
  void* on_host;
  unsigned long long buffer_id;
  void* values[] = {&type, &on_device, &on_host, &buffer_id};
  CUresult status{};
  for (auto _ : bench.loop()) status = cuPointerGetAttributes(4, attributes, values, pointer);
  return {status};
}

TWIN(pointer_attributes, pointer_get_attributes_prebuilt) {
  const auto pointer = bench.memory(256 * 1024);
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                 CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                 CU_POINTER_ATTRIBUTE_HOST_POINTER, CU_POINTER_ATTRIBUTE_BUFFER_ID};
  uint64_t words[4];
  void* outputs[] = {words, words + 1, words + 2, words + 3};
  CUresult status{};
  for (auto _ : bench.loop()) status = cuPointerGetAttributes(4, names, outputs, pointer);
  return {status};
}
