"""`report`: making one HTML page from saved files."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags

EXAMPLE = "cuda-overhead report results-cpp.json results-python.json census.json -o report.html"
_DEFAULT = Path("results/report.html")


class Options(NamedTuple):
    files: list[Path] = flags.path(nargs="+", help="or a folder of them")
    output: Path = flags.path("-o", "--output", default=_DEFAULT, help=f"default: {_DEFAULT}")


def execute(options: Options) -> int:
    from cuda_overhead.output import Messages
    from cuda_overhead.report.assembly import write_report

    write_report(options.files, options.output)
    Messages().say(f"Wrote {options.output}")
    return 0
