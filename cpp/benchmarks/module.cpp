#include "twin.hpp"

TWIN(module, module_load_unload) {
  const void* cubin = bench.cubin(bench.constant("SOURCE"));
  CUmodule module{};
  CUresult loaded{}, unloaded{};
  for (auto _ : bench.loop()) {
    loaded = cuModuleLoadData(&module, cubin);
    unloaded = cuModuleUnload(module);
  }
  return {loaded, unloaded};
}

TWIN(module, module_get_function) {
  const auto module = bench.module(bench.constant("SOURCE"));
  CUfunction function;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuModuleGetFunction(&function, module, "empty_kernel");
  return {status};
}

TWIN(module, func_get_attribute) {
  const auto kernel = bench.kernel(bench.constant("SOURCE"), "empty_kernel");
  int threads;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
  }
  return {status};
}

TWIN(module, func_set_attribute) {
  const auto kernel = bench.kernel(bench.constant("SOURCE"), "empty_kernel");
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024);
  return {status};
}
