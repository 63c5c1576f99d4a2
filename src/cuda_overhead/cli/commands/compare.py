"""`compare`: the verdicts of two result files."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead compare results-cpp.json results-python.json --target 500ns"
TAKES_SETTINGS = True


class Options(NamedTuple):
    cpp: Path = flags.path(metavar="CPP.json", help="pyperf file of the C++ side")
    python: Path = flags.path(metavar="PYTHON.json", help="and of the Python side")
    target: float | None = shared.target_flag("the run's, else 1us")
    check: bool = shared.CHECK
    shown: shared.Shown = flags.NESTED
    format: str = shared.FORMAT


def execute(options: Options) -> int:
    from cuda_overhead.bench.results.comparison import compare
    from cuda_overhead.bench.results.display import show_verdicts
    from cuda_overhead.bench.results.read import load

    found = compare(load(options.cpp), load(options.python), options.target)
    return show_verdicts(found, options.shown, options.format, options.check)
