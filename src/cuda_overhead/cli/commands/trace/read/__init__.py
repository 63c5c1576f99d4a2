"""The options of `trace read`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.commands.trace import SummaryOptions

EXAMPLE = "cuda-overhead trace read report.sqlite --costs results-python.json"


class Options(NamedTuple):
    file: Path = flags.path(help="a .sqlite export, or an .nsys-rep")
    summary: SummaryOptions = flags.NESTED
    nsys: Path | None = shared.NSYS
    format: str = shared.FORMAT
