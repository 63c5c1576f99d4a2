"""Measure the latency that Python adds to each CUDA driver call.

The public Python API is what a case file needs: `case`, `Bench` and `Status`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cuda_overhead.bench.cases import Bench, Status, case

__all__ = ["Bench", "Status", "case"]


def __getattr__(name: str) -> object:
    # They import cuda.bindings, which reading and comparing files must not.
    if name in __all__:
        from cuda_overhead.bench import cases

        return getattr(cases, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
