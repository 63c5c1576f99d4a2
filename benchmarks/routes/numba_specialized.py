"""numba-cuda's fast form: a kernel specialized to its types, with its grid bound."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from . import numba

ROUTE = Route(
    "numba-specialized",
    place=23,
    raises=True,
    own_calls=True,
    framework="numba_cuda",
    beside="numba",
)


def prepare(bench: Bench, count: int) -> tuple[Any, list[Any]]:
    kernel, given = numba.prepare(bench, count)
    return kernel.specialize(*given)[1, 1], given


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
