"""The options of `trace cases`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.commands.trace import KEEP_REPORT

EXAMPLE = "cuda-overhead trace cases -b launch_16_args"
TAKES_SETTINGS = True
ITERATIONS = 256


class Options(NamedTuple):
    selection: shared.Selection = flags.NESTED
    iterations: int = flags.number(
        "--iterations",
        most=100_000,
        default=ITERATIONS,
        help="of each side (default: 256)",
    )
    hardware: shared.Hardware = flags.NESTED
    nsys: Path | None = shared.NSYS
    keep_report: bool = KEEP_REPORT
    output_dir: Path = shared.OUTPUT_DIR
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED
