"""The options that `kernels` and `sweep arch` share."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from cuda_overhead.cli.options import at_least

if TYPE_CHECKING:
    from cuda_overhead.kernels.figures import Sources


def architecture(text: str) -> str:
    if not (match := re.fullmatch(r"(?:sm_?)?([0-9]{1,2})\.?([0-9][af]?)", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not an architecture such as sm_90 or 9.0")
    return f"sm_{match[1]}{match[2]}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE.cu", help="default: the suite's kernels"
    )
    parser.add_argument(
        "-I", dest="includes", action="append", type=Path, default=[], metavar="DIR"
    )
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    parser.add_argument(
        "--block-size",
        type=at_least(1, 1024),
        default=256,
        metavar="N",
        help="for occupancy (default: 256)",
    )
    parser.add_argument(
        "--compiler",
        choices=("auto", "nvcc", "nvrtc"),
        default="auto",
        help="auto takes nvcc if there is one",
    )


def sources_from(options: argparse.Namespace) -> "Sources":
    from cuda_overhead.kernels.compilers import choose_compiler, suite_kernels
    from cuda_overhead.kernels.figures import Sources

    compiler = choose_compiler(options.compiler, options.includes, options.defines)
    return Sources(options.files or [suite_kernels()], compiler, options.block_size)
