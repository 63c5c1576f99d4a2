// Memsets. The forms with no stream use the default one.
#include "bodies.inc"

namespace host::api {

template <class Element>
static void fill(CUdeviceptr start, size_t pitch, Element value, size_t width, size_t height,
                 CUstream stream = nullptr) {
  Work work(CU_GRAPH_NODE_TYPE_MEMSET);
  work.parameters.memset = {start, pitch, value, sizeof value, width, height, context_stack.top};
  submit(stream, work);
}

void cuMemsetD8_v2(CUdeviceptr start, uint8_t value, size_t count) {
  fill(start, 0, value, count, 1);
}

void cuMemsetD8Async(CUdeviceptr start, uint8_t value, size_t count, CUstream stream) {
  fill(start, 0, value, count, 1, stream);
}

void cuMemsetD2D8_v2(CUdeviceptr start, size_t pitch, uint8_t value, size_t width, size_t height) {
  fill(start, pitch, value, width, height);
}

void cuMemsetD2D8Async(CUdeviceptr start, size_t pitch, uint8_t value, size_t width, size_t height,
                       CUstream stream) {
  fill(start, pitch, value, width, height, stream);
}

void cuMemsetD16_v2(CUdeviceptr start, uint16_t value, size_t count) {
  fill(start, 0, value, count, 1);
}

void cuMemsetD16Async(CUdeviceptr start, uint16_t value, size_t count, CUstream stream) {
  fill(start, 0, value, count, 1, stream);
}

void cuMemsetD2D16_v2(CUdeviceptr start, size_t pitch, uint16_t value, size_t width,
                      size_t height) {
  fill(start, pitch, value, width, height);
}

void cuMemsetD2D16Async(CUdeviceptr start, size_t pitch, uint16_t value, size_t width,
                        size_t height, CUstream stream) {
  fill(start, pitch, value, width, height, stream);
}

void cuMemsetD32_v2(CUdeviceptr start, uint32_t value, size_t count) {
  fill(start, 0, value, count, 1);
}

void cuMemsetD32Async(CUdeviceptr start, uint32_t value, size_t count, CUstream stream) {
  fill(start, 0, value, count, 1, stream);
}

void cuMemsetD2D32_v2(CUdeviceptr start, size_t pitch, uint32_t value, size_t width,
                      size_t height) {
  fill(start, pitch, value, width, height);
}

void cuMemsetD2D32Async(CUdeviceptr start, size_t pitch, uint32_t value, size_t width,
                        size_t height, CUstream stream) {
  fill(start, pitch, value, width, height, stream);
}

}  // namespace host::api
