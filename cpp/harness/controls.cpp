// Twins of the arms that measure the harness and the machine.
#include <array>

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

// Fixed work that keeps several execution units busy. It therefore slows down with the clock rate
// and with a busy sibling thread, which one dependent chain would not.
TWIN(controls, arithmetic) {
  std::array<uint64_t, 64> table{};
  uint64_t a = 1, b = 2, c = 3, d = 4;
  for (auto _ : bench.loop()) {
    for (int step = 0; step < 256; ++step) {
      a += table[step & 63] ^ 0x55;
      b ^= table[(step + 16) & 63] + step;
      c += table[(step + 32) & 63] >> 1;
      d ^= table[(step + 48) & 63] << 1;
      asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "r"(table.data()) : "memory");
    }
  }
  return {};
}
