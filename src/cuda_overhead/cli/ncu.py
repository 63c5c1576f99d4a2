"""Give each kernel's throughput and latency from a profile of Nsight Compute."""

import argparse
import sys
from pathlib import Path

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import InputError

EXAMPLE = "cuda-overhead ncu profile.ncu-rep throughput.csv --costs results-python.json"
_DEFAULT_LAUNCH = "launch.launch_small_kernel"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="an .ncu-rep, or ncu's CSV")
    parser.add_argument("output", type=Path, metavar="OUTPUT.csv", help="with traccc's columns")
    add_model(parser)
    shared.add_costs(parser, f"show the cost of a launch ({_DEFAULT_LAUNCH} by default)")
    shared.add_format(parser)


def add_model(parser: argparse.ArgumentParser) -> None:
    for flag, name in (("--num-sm", "S"), ("--num-threads-per-sm", "T")):
        parser.add_argument(
            flag, type=shared.at_least(1), metavar=name, help="default: the profile's"
        )
    parser.add_argument(
        "--event-delimiter-kernel",
        metavar="NAME",
        help=(
            "each launch of it starts an event (default: ccl_kernel if it is there, else every "
            "launch)"
        ),
    )
    shared.add_tool(parser, "ncu")


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.binding_cost import chosen_case
    from cuda_overhead.analysis.throughput import Model, throughputs
    from cuda_overhead.nsight.ncu import read_profile
    from cuda_overhead.report.kernels import throughput_report, traccc_csv
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.render import render
    from cuda_overhead.results.safe import require_writable, write_together

    if options.output.suffix == ".ncu-rep":
        raise InputError(
            f"the output would replace the profile {options.output}. Name a .csv file."
        )
    require_writable(options.output, [options.input, *options.costs])
    costs = shared.costs_from(options)
    launch = None if costs is None else chosen_case(costs, options.launch_case or _DEFAULT_LAUNCH)
    model = Model(options.num_sm, options.num_threads_per_sm, options.event_delimiter_kernel)
    rows, warnings = throughputs(read_profile(options.input, options.ncu), model)
    for warning in warnings:
        Messages().warn(warning)
    write_together({options.output: traccc_csv(rows)})
    render(throughput_report(rows, warnings, launch), options.format, sys.stdout)
    return 0
