#include <array>
#include <climits>
#include <numeric>

#include "twin.hpp"

static Status launch(Bench& bench, const char* name, void** parameters) {
  const auto kernel = bench.kernel(bench.constant("KERNELS"), name);
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
  }
  return {status};
}

template <class Values>
static Status launch_values(Bench& bench, const char* name, Values values) {
  std::vector<void*> parameters;
  for (auto& value : values) parameters.push_back(&value);
  return launch(bench, name, parameters.data());
}

static Status launch_pointers(Bench& bench, const char* name, size_t count) {
  return launch_values(bench, name, bench.allocations(count, sizeof(int)));
}

template <class T>
static Status launch_512(Bench& bench, const char* name, T value) {
  std::array<T, 512> values;
  values.fill(value);
  return launch_values(bench, name, values);
}

TWIN(launch, launch_empty_kernel) { return launch(bench, "take_nothing", nullptr); }

TWIN(launch, launch_small_kernel) {
  return launch_values(bench, "store_float", std::array{bench.memory(sizeof(float))});
}

TWIN(launch, launch_16_args) { return launch_pointers(bench, "take_16_pointers", 16); }

TWIN(launch, launch_256_args) { return launch_pointers(bench, "take_256_pointers", 256); }

TWIN(launch, launch_512_args) { return launch_pointers(bench, "take_512_pointers", 512); }

TWIN(launch, launch_16_args_pre_packed) { return launch_pointers(bench, "take_16_pointers", 16); }

TWIN(launch, launch_16_args_packed_address) {
  return launch_pointers(bench, "take_16_pointers", 16);
}

TWIN(launch, launch_256_args_pre_packed) {
  return launch_pointers(bench, "take_256_pointers", 256);
}

TWIN(launch, launch_512_args_pre_packed) {
  return launch_pointers(bench, "take_512_pointers", 512);
}

TWIN(launch, launch_512_bools) { return launch_512<bool>(bench, "take_512_bools", true); }

TWIN(launch, launch_512_ints) { return launch_512<int>(bench, "take_512_ints", 123); }

TWIN(launch, launch_512_doubles) { return launch_512<double>(bench, "take_512_doubles", 1.2345); }

TWIN(launch, launch_512_bytes) { return launch_512<signed char>(bench, "take_512_bytes", 127); }

TWIN(launch, launch_512_longlongs) {
  return launch_512<long long>(bench, "take_512_longlongs", LLONG_MAX - 1);
}

TWIN(launch, launch_2048b) {
  std::array<unsigned char, 2048> block;
  std::iota(block.begin(), block.end(), 0);
  void* parameters[] = {&block};
  return launch(bench, "take_2048_bytes", parameters);
}
