// The driver as one would bind it with pybind11. Handles are ints, and each call returns its
// status.
#include <cuda.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>

static int launch_kernel(uintptr_t kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                         unsigned block_x, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, uintptr_t stream, std::vector<CUdeviceptr> values) {
  std::array<void*, 512> parameters;
  if (values.size() > parameters.size()) throw pybind11::value_error("too many parameters");
  for (size_t i = 0; i < values.size(); ++i) parameters[i] = &values[i];
  return cuLaunchKernel(CUfunction(kernel), grid_x, grid_y, grid_z, block_x, block_y, block_z,
                        shared_bytes, CUstream(stream),
                        values.empty() ? nullptr : parameters.data(), nullptr);
}

PYBIND11_MODULE(_via_pybind11, module) {
  module.def("ctx_get_current", [] {
    CUcontext context{};
    const int status = cuCtxGetCurrent(&context);
    return std::pair(status, uintptr_t(context));
  });
  module.def("event_record", [](uintptr_t event, uintptr_t stream) -> int {
    return cuEventRecord(CUevent(event), CUstream(stream));
  });
  module.def("stream_synchronize",
             [](uintptr_t stream) -> int { return cuStreamSynchronize(CUstream(stream)); });
  module.def("memcpy_dtod_async",
             [](CUdeviceptr destination, CUdeviceptr source, size_t size, uintptr_t stream) -> int {
               return cuMemcpyDtoDAsync(destination, source, size, CUstream(stream));
             });
  module.def("launch_kernel", launch_kernel);
}
