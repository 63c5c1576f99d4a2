"""`trace`: its commands, and the options that they share."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead trace script train.py --warmup-batches 2 -- --epochs 1"
COMMANDS = {
    "cases": "Trace the heavier cases, in Python and in C++.",
    "script": "Trace a Python program. Its own arguments go after --.",
    "read": "Summarise a trace that exists already.",
}
KEEP_REPORT = flags.switch(
    "--keep-report",
    help="keep the .nsys-rep, for you alone to read, even if it holds the environment of other "
    "processes",
)


class SummaryOptions(NamedTuple):
    warmup: int = flags.number(
        "--warmup-batches", least=0, default=0, help="leave out the first batches"
    )
    batch_range: str | None = flags.plain(
        "--batch-range", metavar="NAME", help="the NVTX range that is one batch"
    )
    costs: list[Path] = shared.costs_flag(
        "estimate the cost of the driver calls", "a census or a profile"
    )
    launch_case: str | None = shared.LAUNCH_CASE
