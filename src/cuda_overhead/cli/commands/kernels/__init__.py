"""The options of `kernels`."""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead kernels saxpy.cu --arch sm_90 --occupancy-file occupancy.txt -- ./saxpy"
_MACSIM = "for MacSim; a command after -- runs with its variables set"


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


class Options(NamedTuple):
    compiling: CompileOptions = flags.NESTED
    arch: list[str] = flags.repeated(
        "--arch", type=architecture, help="default: sm_90; may be repeated"
    )
    log: Path | None = flags.path("--log", help="read a saved log of ptxas and nvlink instead")
    format: str = shared.FORMAT
    occupancy_file: Path | None = flags.path("--occupancy-file", help="write it", group=_MACSIM)
    trace_path: Path = flags.path(
        "--trace-path",
        default=Path("results/macsim"),
        metavar="DIR",
        help="default: results/macsim",
        group=_MACSIM,
    )
    rest: list[str] = flags.AFTER_DASHES
