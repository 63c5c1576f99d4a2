#include "twin.hpp"

TWIN(library, library_load_unload) {
  const void* cubin = bench.cubin(bench.constant("KERNELS"));
  CUlibrary library{};
  CUresult opened{}, closed{};
  for (auto _ : bench.loop()) {
    opened = cuLibraryLoadData(&library, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0);
    closed = cuLibraryUnload(library);
  }
  return {opened, closed};
}

TWIN(library, library_get_kernel) {
  const auto library = bench.once<CUlibrary>("loaded", 0);
  CUkernel kernel;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuLibraryGetKernel(&kernel, library, "take_nothing");
  return {status};
}

TWIN(library, kernel_get_function) {
  const auto kernel = bench.once<CUkernel>("loaded", 1);
  CUfunction function;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuKernelGetFunction(&function, kernel);
  return {status};
}

TWIN(library, kernel_get_attribute) {
  const auto kernel = bench.once<CUkernel>("loaded", 1);
  const auto device = bench.device();
  int value;
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, device);
  return {status};
}

TWIN(library, launch_library_kernel) {
  const auto kernel = bench.once<CUfunction>("loaded", 1);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop())
    status = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  return {status};
}
