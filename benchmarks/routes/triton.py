"""Triton's usual launch, which picks the compiled kernel by its arguments each time."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import load, tensors
from ._python_kernels import EMPTY_KERNELS

ROUTE = Route("triton", place=20, raises=True, own_calls=True, framework="triton")


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    given, kernel = tensors(bench, count), load(bench, "triton").jit(EMPTY_KERNELS[count])
    kernel[(1,)](*given)
    return kernel, given


def launch_empty_kernel(bench: Bench) -> None:
    kernel, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        kernel[(1,)]()


def launch_small_kernel(bench: Bench) -> None:
    kernel, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        kernel[(1,)](a)


def launch_16_args(bench: Bench) -> None:
    kernel, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(prepare, 16)
    for _ in bench.loop():
        kernel[(1,)](a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q)
