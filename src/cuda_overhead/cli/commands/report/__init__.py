"""The options of `report`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags

EXAMPLE = "cuda-overhead report results-cpp.json results-python.json census.json -o report.html"
_DEFAULT = Path("results/report.html")


class Options(NamedTuple):
    files: list[Path] = flags.path(nargs="+", help="or a folder of them")
    output: Path = flags.path("-o", "--output", default=_DEFAULT, help=f"default: {_DEFAULT}")
