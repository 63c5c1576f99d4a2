#include "twin.hpp"

static CUfunction empty_kernel(Bench& bench) {
  return bench.kernel(bench.constant("KERNELS"), "take_nothing");
}

static Status launch_with(Bench& bench, CUlaunchAttribute* attributes, unsigned int count) {
  const auto kernel = empty_kernel(bench);
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, bench.stream(), attributes, count};
  CUresult status{};
  for (auto _ : bench.loop()) status = cuLaunchKernelEx(&config, kernel, nullptr, nullptr);
  return {status};
}

TWIN(launch_forms, launch_ex) { return launch_with(bench, nullptr, 0); }

TWIN(launch_forms, launch_ex_attributes) {
  CUlaunchAttribute attributes[2]{};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
  attributes[0].value.priority = -1;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attributes[1].value.cooperative = 1;
  return launch_with(bench, attributes, 2);
}

TWIN(launch_forms, launch_ex_building_config) {
  const auto kernel = empty_kernel(bench);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) {
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, nullptr, 0};
    status = cuLaunchKernelEx(&config, kernel, nullptr, nullptr);
  }
  return {status};
}

TWIN(launch_forms, launch_cooperative) {
  const auto kernel = empty_kernel(bench);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuLaunchCooperativeKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr);
  }
  return {status};
}

TWIN(launch_forms, launch_int_handles) {
  const auto kernel = empty_kernel(bench);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  }
  return {status};
}

TWIN(launch_forms, launch_after_lookup) {
  const auto module = bench.module(bench.constant("KERNELS"));
  const auto stream = bench.stream();
  CUfunction kernel{};
  CUresult found{}, launched{};
  for (auto _ : bench.loop()) {
    found = cuModuleGetFunction(&kernel, module, "take_nothing");
    launched = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  }
  return {found, launched};
}
