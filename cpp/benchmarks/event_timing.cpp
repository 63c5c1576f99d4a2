#include "twin.hpp"

// Drivers before CUDA 12.8 lack this symbol. The module must load there, and the case is skipped.
#pragma weak cuEventElapsedTime_v2

TWIN(event_timing, event_record_timed) {
  const auto event = bench.once<CUevent>("timed_events");
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventRecord(event, stream);
  return {status};
}

TWIN(event_timing, event_elapsed_time) {
  const auto start = bench.once<CUevent>("timed_events", 0);
  const auto end = bench.once<CUevent>("timed_events", 1);
  float milliseconds;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventElapsedTime(&milliseconds, start, end);
  return {status};
}
