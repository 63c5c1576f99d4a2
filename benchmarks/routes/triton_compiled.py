"""Triton's fast form: the compiled kernel that a launch returns, with its grid bound."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import load, tensors
from ._python_kernels import EMPTY_KERNELS

ROUTE = Route(
    "triton-compiled", place=21, raises=True, own_calls=True, framework="triton", beside="triton"
)


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    given, kernel = tensors(bench, count), load(bench, "triton").jit(EMPTY_KERNELS[count])
    return kernel[(1,)](*given)[1, 1, 1], given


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
