"""CuPy's RawKernel. CuPy has NVIDIA's runtime built in, so it needs a GPU."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import KERNEL_NAMES, load
from .._kernels import KERNELS

ROUTE = Route("cupy", place=28, raises=True, own_calls=True, framework="cupy", needs_gpu=True)


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    cupy = load(bench, "cupy")
    cupy.cuda.Device(bench.device_ordinal()).use()
    kernel = cupy.RawKernel(KERNELS, KERNEL_NAMES[count])
    kernel.compile()
    return kernel, [cupy.zeros(16, "float32") for _ in range(count)]


def launch_empty_kernel(bench: Bench) -> None:
    kernel, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        kernel((1,), (1,), ())


def launch_small_kernel(bench: Bench) -> None:
    kernel, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        kernel((1,), (1,), (a,))


def launch_16_args(bench: Bench) -> None:
    kernel, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(prepare, 16)
    for _ in bench.loop():
        kernel((1,), (1,), (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q))
