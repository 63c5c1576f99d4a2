#include "twin.hpp"

TWIN(error, get_error_name) {
  const char* text;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &text);
  return {status};
}

TWIN(error, get_error_string) {
  const char* text;
  CUresult status{};
  for (auto _ : bench.loop()) status = cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text);
  return {status};
}
