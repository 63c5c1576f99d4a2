#include "twin.hpp"

// A kernel reads as many of these as it has parameters.
static Status launch_mixed(Bench& bench, const char* name) {
  const auto kernel = bench.kernel(bench.constant("KERNELS"), name);
  const auto stream = bench.stream();
  auto pointers = bench.allocations(2, 4);
  int a = 1000;
  float c = 0.5f;
  double d = 0.25;
  long long f = 1LL << 40;
  unsigned g = 7;
  short h = -3;
  void* parameters[] = {&a, &pointers[0], &c, &d, &pointers[1], &f, &g, &h};
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
  }
  return {status};
}

TWIN(launch_mixed, launch_1_numbers) { return launch_mixed(bench, "take_1_mixed"); }

TWIN(launch_mixed, launch_1_ctypes) { return launch_mixed(bench, "take_1_mixed"); }

TWIN(launch_mixed, launch_1_numpy) { return launch_mixed(bench, "take_1_mixed"); }

TWIN(launch_mixed, launch_1_pre_packed) { return launch_mixed(bench, "take_1_mixed"); }

TWIN(launch_mixed, launch_4_numbers) { return launch_mixed(bench, "take_4_mixed"); }

TWIN(launch_mixed, launch_4_ctypes) { return launch_mixed(bench, "take_4_mixed"); }

TWIN(launch_mixed, launch_4_numpy) { return launch_mixed(bench, "take_4_mixed"); }

TWIN(launch_mixed, launch_4_pre_packed) { return launch_mixed(bench, "take_4_mixed"); }

TWIN(launch_mixed, launch_8_numbers) { return launch_mixed(bench, "take_8_mixed"); }

TWIN(launch_mixed, launch_8_ctypes) { return launch_mixed(bench, "take_8_mixed"); }

TWIN(launch_mixed, launch_8_numpy) { return launch_mixed(bench, "take_8_mixed"); }

TWIN(launch_mixed, launch_8_pre_packed) { return launch_mixed(bench, "take_8_mixed"); }
