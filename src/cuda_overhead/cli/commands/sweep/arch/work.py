"""Choosing the steps of a sweep of architectures, and showing its rows."""

from pathlib import Path

from cuda_overhead.bench.drivers import describe_gpu
from cuda_overhead.bench.results.metadata import machine_metadata
from cuda_overhead.cli.commands.sweep.arch import Options
from cuda_overhead.cli.sweeps import show_sweep
from cuda_overhead.kernels.arch.profiling import Profiler
from cuda_overhead.kernels.arch.steps import (
    Steps,
    commit_of,
    compiling,
    profiling,
    sweep_architectures,
)
from cuda_overhead.kernels.document import OCCUPANCY, RATE, RECIPROCAL, SIZES
from cuda_overhead.kernels.figures import sources_from
from cuda_overhead.kernels.ncu.throughput import Model
from cuda_overhead.kernels.occupancy import capability
from cuda_overhead.output import Column, Messages
from cuda_overhead.output.phrases import count, seconds
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.tools import require_tool

_DEVIATIONS = (
    Column("deviation", "throughput_dev", count),
    Column("deviation", "rec_throughput_dev", seconds),
)
_FIGURES = {
    "compiled": [*(Column(title, key, count) for title, key in list(SIZES.items())[:4]), OCCUPANCY],
    "profiled": [RATE, _DEVIATIONS[0], RECIPROCAL, _DEVIATIONS[1]],
}


def _steps(options: Options, progress: Progress) -> Steps:
    tool = require_tool("ncu", options.ncu) if options.run else None
    sources = sources_from(options.compiling)
    highest = options.cc or (describe_gpu()["compute_capability"] if tool else "999")
    if not (chosen := [n for n in sources.compiler.architectures if n <= capability(highest)]):
        raise InputError(f"{sources.compiler.name} has no target up to {highest}. Raise --cc.")
    if not tool:
        return compiling(sources, chosen)
    model = Model(*options.model)
    profiler = Profiler(
        tool, options.wrapper, options.build, options.run, options.events or 1, model
    )
    return profiling(profiler, chosen, machine_metadata()["machine_id"], progress)


def execute(options: Options) -> int:
    files, messages, commit = options.compiling.files, Messages(), "none"
    if not options.run and (options.build or options.events or options.wrapper):
        raise InputError("--build, --events and --ncu-wrapper go with --run. Add it.")
    if options.run and files:
        raise InputError("--run profiles a program, so it takes no source file. Sweep those apart.")
    steps = _steps(options, messages)
    if options.run or files:
        commit = commit_of(
            files[0].parent if files else Path(), options.database, options.allow_dirty
        )
    records = sweep_architectures(options.database, steps, commit, messages)
    columns = [
        Column("kernel", lambda record: record["kernel"] or "(the step)"),
        Column("arch", lambda record: f"sm_{record['cc']:.0f}"),
        *_FIGURES[steps.kind],
    ]
    heading = [] if commit == "none" else [f"Commit: {commit[1:]}."]
    records.sort(key=lambda record: (record["kernel"], record["cc"]))
    return show_sweep(
        heading, columns, {"kind": steps.kind, "commit": commit}, records, options.format
    )
