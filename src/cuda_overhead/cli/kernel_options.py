"""The options that `kernels` and `ncu` share with `sweep arch`."""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags


def architecture(text: str) -> str:
    if not (match := re.fullmatch(r"(?:sm_?)?([0-9]{1,2})\.?([0-9][af]?)", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not an architecture such as sm_90 or 9.0")
    return f"sm_{match[1]}{match[2]}"


class CompileOptions(NamedTuple):
    files: list[Path] = flags.path(
        nargs="*", metavar="FILE.cu", help="default: the suite's kernels"
    )
    includes: list[Path] = flags.repeated("-I", type=Path, metavar="DIR")
    defines: list[str] = flags.repeated("-D", metavar="NAME[=VALUE]")
    block_size: int | None = flags.number(
        "--block-size",
        most=1024,
        help="for occupancy (default: 256, or a kernel's launch bounds if they are lower)",
    )
    compiler: str = flags.choice(
        "--compiler",
        "auto",
        "nvcc",
        "nvrtc",
        help="auto takes nvcc if there is one",
    )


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
