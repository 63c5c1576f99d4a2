#include "twin.hpp"

TWIN(objects, wrap_stream_and_query) {
  const auto stream = bench.stream();
  CUresult status{};
  for (auto _ : bench.loop()) status = cuStreamQuery(stream);
  return {status};
}

TWIN(objects, wrap_pointers_and_copy) {
  const auto pointers = bench.allocations(2, 8);
  const auto destination = pointers[0], source = pointers[1];
  CUresult status{};
  for (auto _ : bench.loop()) status = cuMemcpyDtoD(destination, source, 8);
  return {status};
}
