"""PyCUDA's fast form: a prepared call."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from . import pycuda

ROUTE = Route(
    "pycuda-prepared", place=27, raises=True, own_calls=True, framework="pycuda", beside="pycuda"
)


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    kernel, given = pycuda.prepare(bench, count)
    return kernel.prepare("P" * count).prepared_call, given


def launch_empty_kernel(bench: Bench) -> None:
    launch, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        launch((1, 1), (1, 1, 1))


def launch_small_kernel(bench: Bench) -> None:
    launch, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        launch((1, 1), (1, 1, 1), a)


def launch_16_args(bench: Bench) -> None:
    launch, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(prepare, 16)
    for _ in bench.loop():
        launch((1, 1), (1, 1, 1), a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q)
