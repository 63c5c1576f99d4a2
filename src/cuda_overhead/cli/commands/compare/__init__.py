"""The options of `compare`."""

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
