"""A C++ launcher that tvm-ffi exports, on PyTorch's tensors. It launches the twin's kernel."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import KERNEL_NAMES, load, tensors
from .._kernels import KERNELS

ROUTE = Route("tvm-ffi", place=25, raises=True, own_calls=True, framework="tvm_ffi")
SOURCE = """
#include <tvm/ffi/extra/c_env_api.h>
extern "C" int cuLaunchKernel(void*, int, int, int, int, int, int, int, void*, void**, void**);
static void* kernel;
static int device;
void choose(int64_t address, int ordinal) {{ kernel = (void*)address, device = ordinal; }}
void launch({parameters}) {{
  void* values[] = {{{values}nullptr}};
  void* addresses[] = {{{addresses}nullptr}};
  void* stream = TVMFFIEnvGetStream(kDLCUDA, device);
  TVM_FFI_ICHECK_EQ(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, addresses, nullptr), 0);
}}
"""


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    given, numbers = tensors(bench, count), range(count)
    source = SOURCE.format(
        parameters=", ".join(f"tvm::ffi::TensorView t{n}" for n in numbers),
        values="".join(f"t{n}.data_ptr(), " for n in numbers),
        addresses="".join(f"&values[{n}], " for n in numbers),
    )
    build = load(bench, "tvm_ffi.cpp").load_inline
    module = build(f"launch_{count}", cpp_sources=source, functions=["choose", "launch"])
    module.choose(int(bench.kernel(KERNELS, KERNEL_NAMES[count])), bench.device_ordinal())
    return module.launch, given


def launch_empty_kernel(bench: Bench) -> None:
    launch, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        launch()


def launch_small_kernel(bench: Bench) -> None:
    launch, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        launch(a)


def launch_16_args(bench: Bench) -> None:
    launch, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(prepare, 16)
    for _ in bench.loop():
        launch(a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q)
