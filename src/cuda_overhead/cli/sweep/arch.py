"""Compile kernels, or build and profile a program, for each compute capability."""

import argparse
import shlex
from pathlib import Path

from cuda_overhead.cli import compiling, ncu
from cuda_overhead.cli import options as shared
from cuda_overhead.errors import InputError

EXAMPLE = "cuda-overhead sweep arch arch.csv --build 'make -B ARCH=sm_{cc}' --run './app {events}'"


def _command(text: str) -> list[str]:
    try:
        if words := shlex.split(text):
            return words
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a command. Check its quotes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("database", type=Path, metavar="DB.csv", help="made if it is missing")
    compiling.add_arguments(parser)
    parser.add_argument(
        "--cc",
        type=compiling.architecture,
        help="the highest (default: the device's with --run, else all)",
    )
    for flag, text in (
        ("--run", "profile this under ncu"),
        ("--build", "run this first. {cc} and CUDAARCHS give the capability, such as 90"),
        ("--ncu-wrapper", "put this before ncu, such as sudo"),
    ):
        parser.add_argument(flag, type=_command, default=[], metavar="COMMAND", help=text)
    parser.add_argument(
        "--events", type=shared.at_least(1), metavar="N", help="fills {events} in the commands"
    )
    parser.add_argument("--allow-dirty", action="store_true", help="go on with uncommitted changes")
    ncu.add_model(parser)
    shared.add_format(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.throughput import Model
    from cuda_overhead.cli.verdicts import finish_sweep
    from cuda_overhead.kernels.occupancy import capability
    from cuda_overhead.measure.drivers import describe_gpu
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.sweeps import architectures_report
    from cuda_overhead.results.metadata import machine_metadata
    from cuda_overhead.sweeps import architectures
    from cuda_overhead.sweeps.profiling import Profiler
    from cuda_overhead.tools import require_tool

    if not options.run and (options.build or options.events or options.ncu_wrapper):
        raise InputError("--build, --events and --ncu-wrapper go with --run. Add it.")
    if options.run and options.files:
        raise InputError("--run profiles a program, so it takes no source file. Sweep those apart.")
    tool = require_tool("ncu", options.ncu) if options.run else None
    sources, messages = compiling.sources_from(options), Messages()
    highest = options.cc or (describe_gpu()["compute_capability"] if tool else "999")
    if not (
        capabilities := [n for n in sources.compiler.architectures if n <= capability(highest)]
    ):
        raise InputError(f"{sources.compiler.name} has no target up to {highest}. Raise --cc.")
    if tool:
        model = Model(options.num_sm, options.num_threads_per_sm, options.event_delimiter_kernel)
        profiler = Profiler(
            tool, options.ncu_wrapper, options.build, options.run, options.events or 1, model
        )
        steps = architectures.profiling(
            profiler, capabilities, machine_metadata()["machine_id"], messages
        )
    else:
        steps = architectures.compiling(sources, capabilities)
    commit = "none"
    if options.run or options.files:
        folder = options.files[0].parent if options.files else Path()
        commit = architectures.commit_of(folder, options.database, options.allow_dirty)
    records = architectures.sweep_architectures(options.database, steps, commit, messages)
    return finish_sweep(architectures_report(records, steps.kind, commit), options.format)
