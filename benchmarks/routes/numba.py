"""numba-cuda's usual launch, on its own device arrays."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import load
from ._python_kernels import EMPTY_KERNELS

ROUTE = Route("numba", place=22, raises=True, own_calls=True, framework="numba_cuda")


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    load(bench, "numba_cuda")
    cuda = load(bench, "numba.cuda")
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0
    given = [cuda.device_array(16, "float32") for _ in range(count)]
    (kernel := cuda.jit(EMPTY_KERNELS[count]))[1, 1](*given)
    return kernel, given


def launch_empty_kernel(bench: Bench) -> None:
    kernel, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        kernel[1, 1]()


def launch_small_kernel(bench: Bench) -> None:
    kernel, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        kernel[1, 1](a)


def launch_16_args(bench: Bench) -> None:
    kernel, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(prepare, 16)
    for _ in bench.loop():
        kernel[1, 1](a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q)
