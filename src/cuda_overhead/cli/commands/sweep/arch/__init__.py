"""The options of `sweep arch`."""

import argparse
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.commands.kernels import CompileOptions, architecture
from cuda_overhead.cli.commands.ncu import ModelOptions

EXAMPLE = "cuda-overhead sweep arch arch.csv --build 'make -B ARCH=sm_{cc}' --run './app {events}'"


def _command(text: str) -> list[str]:
    try:
        if words := shlex.split(text):
            return words
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a command. Check its quotes")


def _program(name: str, text: str) -> Any:
    return flags.plain(name, type=_command, default=[], metavar="COMMAND", help=text)


class Options(NamedTuple):
    database: Path = shared.DATABASE
    compiling: CompileOptions = flags.NESTED
    cc: str | None = flags.plain(
        "--cc",
        type=architecture,
        help="the highest (default: the device's with --run, else all)",
    )
    run: list[str] = _program("--run", "profile this under ncu")
    build: list[str] = _program(
        "--build", "run this first. {cc} and CUDAARCHS give the capability, such as 90"
    )
    wrapper: list[str] = _program("--ncu-wrapper", "put this before ncu, such as sudo")
    events: int | None = flags.number("--events", help="fills {events} in the commands")
    allow_dirty: bool = flags.switch("--allow-dirty", help="go on with uncommitted changes")
    model: ModelOptions = flags.NESTED
    ncu: Path | None = shared.NCU
    format: str = shared.FORMAT
