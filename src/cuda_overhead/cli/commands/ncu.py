"""`ncu`: turning a profile of Nsight Compute into throughput and latency."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.kernel_options import ModelOptions
from cuda_overhead.support.errors import InputError

EXAMPLE = "cuda-overhead ncu profile.ncu-rep throughput.csv --costs results-python.json"
DEFAULT_LAUNCH = "launch.launch_small_kernel"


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


def execute(options: Options) -> int:
    from cuda_overhead.bench.results.binding_cost import chosen_case
    from cuda_overhead.kernels.ncu.document import throughput_document, traccc_csv
    from cuda_overhead.kernels.ncu.profile import read_profile
    from cuda_overhead.kernels.ncu.report import REPORT_SUFFIXES
    from cuda_overhead.kernels.ncu.throughput import Model, throughputs
    from cuda_overhead.output import Messages, show
    from cuda_overhead.profiler.costs import read_costs
    from cuda_overhead.support.safe_writes import require_writable, write_together

    if options.output.suffix in REPORT_SUFFIXES.values():
        raise InputError(
            f"the output would replace the profile {options.output}. Name a .csv file."
        )
    require_writable(options.output, [options.input, *options.costs])
    costs = read_costs(options.costs, options.launch_case)
    launch = None if costs is None else chosen_case(costs, options.launch_case or DEFAULT_LAUNCH)
    rows, warnings = throughputs(read_profile(options.input, options.ncu), Model(*options.model))
    for warning in warnings:
        Messages().warn(warning)
    write_together({options.output: traccc_csv(rows)})
    return show(throughput_document(rows, warnings, launch), options.format)
