"""The options of `ncu`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead ncu profile.ncu-rep throughput.csv --costs results-python.json"
DEFAULT_LAUNCH = "launch.launch_small_kernel"


class ModelOptions(NamedTuple):
    sms: int | None = flags.number("--num-sm", metavar="S", help="default: the profile's")
    threads_per_sm: int | None = flags.number(
        "--num-threads-per-sm", metavar="T", help="default: the profile's"
    )
    delimiter: str | None = flags.plain(
        "--event-delimiter-kernel",
        metavar="NAME",
        help="each launch of it starts an event (default: ccl_kernel if it is there, else "
        "every launch)",
    )


class Options(NamedTuple):
    input: Path = flags.path(metavar="INPUT", help="an .ncu-rep or .ncu-repz, or ncu's CSV")
    output: Path = flags.path(metavar="OUTPUT.csv", help="with traccc's columns")
    model: ModelOptions = flags.NESTED
    ncu: Path | None = shared.NCU
    costs: list[Path] = shared.costs_flag(
        f"show the cost of a launch ({DEFAULT_LAUNCH} by default)"
    )
    launch_case: str | None = shared.LAUNCH_CASE
    format: str = shared.FORMAT
