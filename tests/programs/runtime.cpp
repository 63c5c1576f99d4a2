// A program on the CUDA runtime. Its status is the line of the first check that fails.
#include <cuda_runtime_api.h>

#include <cstdio>

#define CHECK(condition) \
  if (!(condition)) return __LINE__

int main() {
  cudaDeviceProp device;
  cudaPointerAttributes found;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  void *memory, *huge;
  int value = 42, back = 0;
  CHECK(!cudaGetDeviceProperties(&device, 0) && device.major == 9 &&
        device.maxGridSize[1] == 65535);
  CHECK(cudaSetDevice(1) == cudaErrorInvalidDevice && cudaPeekAtLastError());
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice && !cudaGetLastError());
  CHECK(!cudaMalloc(&memory, 4) && !cudaMemcpy(memory, &value, 4, cudaMemcpyHostToDevice));
  CHECK(!cudaPointerGetAttributes(&found, memory) && found.type == cudaMemoryTypeDevice);
  CHECK(!cudaPointerGetAttributes(&found, &value) && found.type == cudaMemoryTypeUnregistered);
  CHECK(!cudaStreamCreate(&stream) && !cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(!cudaMemcpyAsync(&back, memory, 4, cudaMemcpyDefault, stream) && back == 0);
  CHECK(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&executable, graph, 0));
  CHECK(!cudaGraphLaunch(executable, stream) && back == 42);
  CHECK(cudaLaunchKernel(&value, {}, {}, nullptr, 0, stream) == cudaErrorInvalidDeviceFunction);
  CHECK(cudaIpcCloseMemHandle(memory) == cudaErrorNotSupported);
  CHECK(!cudaDeviceReset() && cudaFree(memory) == cudaErrorInvalidValue);
  std::printf("%s, %s\n", device.name, cudaGetErrorString(cudaMalloc(&huge, size_t{200} << 30)));
}
