"""`sweep arch`: filling a database with kernels' figures for each compute capability."""

import argparse
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.kernel_options import CompileOptions, ModelOptions, architecture
from cuda_overhead.support.errors import InputError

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


def execute(options: Options) -> int:
    from cuda_overhead.cli.sweeps import show_sweep
    from cuda_overhead.kernels.arch import steps
    from cuda_overhead.kernels.arch.document import arch_document
    from cuda_overhead.kernels.arch.profiling import Profiler
    from cuda_overhead.kernels.figures import sources_from
    from cuda_overhead.kernels.ncu.throughput import Model
    from cuda_overhead.output import Messages
    from cuda_overhead.support.tools import require_tool

    files = options.compiling.files
    if not options.run and (options.build or options.events or options.wrapper):
        raise InputError("--build, --events and --ncu-wrapper go with --run. Add it.")
    if options.run and files:
        raise InputError("--run profiles a program, so it takes no source file. Sweep those apart.")
    messages = Messages()
    ncu = require_tool("ncu", options.ncu) if options.run else None
    sources = sources_from(**options.compiling._asdict())
    capabilities = steps.capabilities_of(sources.compiler, options.cc, on_gpu=bool(ncu))
    if ncu:
        events = options.events or 1
        model = Model(*options.model)
        profiler = Profiler(ncu, options.wrapper, options.build, options.run, events, model)
        sweep = steps.profiling(profiler, capabilities, messages)
    else:
        sweep = steps.compiling(sources, capabilities)
    commit = "none"
    if options.run or files:
        folder = files[0].parent if files else Path()
        commit = steps.commit_of(folder, options.database, options.allow_dirty)
    records = steps.sweep_architectures(options.database, sweep, commit, messages)
    return show_sweep(arch_document(records, sweep.kind, commit), options.format)
