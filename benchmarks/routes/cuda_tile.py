"""cuda-tile's launch, on PyTorch's tensors."""

from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.model import Route

from .._frameworks import load, load_torch, tensors
from ._python_kernels import EMPTY_KERNELS

ROUTE = Route("cuda-tile", place=24, raises=True, own_calls=True, framework="cuda.tile")


def prepare(bench: Bench, count: int) -> tuple[Any, Any, Any, list[Any]]:
    tile, given = load(bench, "cuda.tile"), tensors(bench, count)
    stream, kernel = bench.once(load_torch).cuda.current_stream(), tile.kernel(EMPTY_KERNELS[count])
    tile.launch(stream, (1,), kernel, tuple(given))
    return tile.launch, stream, kernel, given


def launch_empty_kernel(bench: Bench) -> None:
    launch, stream, kernel, _ = bench.once(prepare, 0)
    for _ in bench.loop():
        launch(stream, (1,), kernel, ())


def launch_small_kernel(bench: Bench) -> None:
    launch, stream, kernel, (a,) = bench.once(prepare, 1)
    for _ in bench.loop():
        launch(stream, (1,), kernel, (a,))


def launch_16_args(bench: Bench) -> None:
    launch, stream, kernel, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q) = bench.once(
        prepare, 16
    )
    for _ in bench.loop():
        launch(stream, (1,), kernel, (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q))
