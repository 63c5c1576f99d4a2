#include "twin.hpp"

TWIN(event, event_create_destroy) {
  CUevent event{};
  CUresult created{}, destroyed{};
  for (auto _ : bench.loop()) {
    created = cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    destroyed = cuEventDestroy(event);
  }
  return {created, destroyed};
}

TWIN(event, event_record) {
  const auto event = bench.event();
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventRecord(event, stream);
  return {status};
}

TWIN(event, event_query) {
  const auto event = bench.event();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventQuery(event);
  return {status};
}

TWIN(event, event_synchronize) {
  const auto event = bench.event();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventSynchronize(event);
  return {status};
}

TWIN(event, event_record_int_handles) {
  const auto event = bench.event();
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventRecord(event, stream);
  return {status};
}

TWIN(event, event_record_with_flags) {
  const auto event = bench.event();
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuEventRecordWithFlags(event, stream, 0);
  return {status};
}
