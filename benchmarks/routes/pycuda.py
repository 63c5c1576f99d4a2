"""PyCUDA's usual launch, of the twin's kernel."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import KERNEL_NAMES, load
from .._kernels import KERNELS

ROUTE = Route("pycuda", place=26, raises=True, own_calls=True, framework="pycuda")


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    cuda = load(bench, "pycuda.driver")
    cuda.init()
    (context := cuda.Device(bench.device_ordinal()).retain_primary_context()).push()
    bench.defer(context.pop)
    kernel = cuda.module_from_buffer(bench.cubin(KERNELS)).get_function(KERNEL_NAMES[count])
    given = [cuda.mem_alloc(4) for _ in range(count)]
    for allocation in given:
        bench.defer(allocation.free)
    return kernel, given


def launch_empty_kernel(bench: Bench) -> None:
    kernel, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        kernel(block=(1, 1, 1), grid=(1, 1))


def launch_small_kernel(bench: Bench) -> None:
    kernel, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        kernel(a, block=(1, 1, 1), grid=(1, 1))


def launch_16_args(bench: Bench) -> None:
    kernel, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(prepare, 16)
    for _ in bench.loop():
        kernel(a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q, block=(1, 1, 1), grid=(1, 1))
