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
