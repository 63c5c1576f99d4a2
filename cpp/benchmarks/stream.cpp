#include "twin.hpp"

TWIN(stream, stream_create_destroy) {
  CUstream stream{};
  CUresult created{}, destroyed{};
  for (auto _ : bench.loop()) {
    created = cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    destroyed = cuStreamDestroy(stream);
  }
  return {created, destroyed};
}

TWIN(stream, stream_query) {
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamQuery(stream);
  return {status};
}

TWIN(stream, stream_synchronize) {
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamSynchronize(stream);
  return {status};
}

TWIN(stream, stream_wait_event) {
  const auto stream = bench.stream();
  const auto event = bench.event();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamWaitEvent(stream, event, 0);
  return {status};
}

TWIN(stream, stream_create_with_priority) {
  CUstream stream{};
  CUresult created{}, destroyed{};
  for (auto _ : bench.loop()) {
    created = cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1);
    destroyed = cuStreamDestroy(stream);
  }
  return {created, destroyed};
}

TWIN(stream, stream_get_priority) {
  const auto stream = bench.stream();
  int priority;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamGetPriority(stream, &priority);
  return {status};
}

TWIN(stream, stream_get_flags) {
  const auto stream = bench.stream();
  unsigned int flags;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamGetFlags(stream, &flags);
  return {status};
}

TWIN(stream, stream_priority_range) {
  int least, greatest;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuCtxGetStreamPriorityRange(&least, &greatest);
  return {status};
}
