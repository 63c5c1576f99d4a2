#include "delays.hpp"

#include "twin.hpp"

__attribute__((noinline)) void spin_delay(int64_t nanoseconds) {
  const int64_t end = now_ns() + nanoseconds;
  while (now_ns() < end) {
  }
}

__attribute__((noinline)) void work_delay(int64_t steps) {
  auto state = static_cast<uint64_t>(now_ns());
  for (int64_t step = 0; step < steps; ++step) {
    state = state * state + 1;
    asm volatile("" : "+r"(state));
  }
  now_ns();
}

TWIN(controls, delay) {
  const auto delay = bench.constant("KIND") == "spin" ? spin_delay : work_delay;
  const int64_t setting = std::stoll(bench.constant("SETTING"));
  CUcontext context;
  CUresult status{};
  for (auto _ : bench.loop()) {
    status = cuCtxGetCurrent(&context);
    delay(setting);
  }
  return {status};
}
