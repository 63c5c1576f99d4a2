// Threads that share the host driver, for ThreadSanitizer. It exits 1 if a call fails.
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>
#include <vector>

static void ok(bool holds) {
  if (!holds) std::_Exit(1);
}

static void work(int number, bool has_contents) {
  CUcontext context, popped;
  CUstream stream;
  CUevent event;
  ok(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent(context));
  for (int i = 0; i < 200; ++i) {
    CUdeviceptr memory;
    CUgraph graph;
    int value = number, back = -1;
    ok(!cuStreamCreate(&stream, 1) && !cuEventCreate(&event, 0) && !cuMemAlloc(&memory, 4));
    ok(!cuMemcpyHtoDAsync(memory, &value, 4, stream) && !cuMemcpyDtoH(&back, memory, 4));
    ok(!has_contents || back == number);
    ok(!cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    ok(!cuMemsetD8Async(memory, 0, 4, stream) && !cuStreamEndCapture(stream, &graph));
    ok(!cuGraphDestroy(graph) && !cuEventRecord(event, stream) && !cuMemFree(memory));
    ok(!cuEventDestroy(event) && !cuStreamDestroy(stream));
    ok(cuIpcCloseMemHandle(0) == CUDA_ERROR_NOT_SUPPORTED);
  }
  ok(!cuCtxPopCurrent(&popped) && popped == context && !cuCtxGetCurrent(&popped) && !popped);
}

int main(int count, char**) {
  ok(!cuInit(0));
  std::vector<std::thread> threads;
  for (int number = 0; number < 4; ++number) threads.emplace_back(work, number, count > 1);
  const CUresult in_child = count > 1 ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
  for (int i = 0; i < 5; ++i) {
    int status, devices;
    if (fork() == 0) std::_Exit(cuDeviceGetCount(&devices) != in_child);
    ok(wait(&status) > 0 && status == 0);
  }
  for (auto& thread : threads) thread.join();
}
