// Twins of the arms that measure the harness.
#include "twin.hpp"

static Status spin(Bench& bench) {
  for (auto _ : bench.loop()) asm volatile("");
  return {};
}

TWIN(controls, empty_loop) { return spin(bench); }

TWIN(controls, empty_batches) { return spin(bench); }

// In the census build of the host driver, this call only returns.
TWIN(controls, plain_call) {
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamQuery(nullptr);
  return {status};
}
