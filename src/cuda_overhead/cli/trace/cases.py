"""Trace the heavier cases, in Python and in C++."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import MeasurementError

if TYPE_CHECKING:
    from cuda_overhead.measure.process import Launch
    from cuda_overhead.protocol import CaseInfo, Setup

EXAMPLE = "cuda-overhead trace cases -b launch_16_args"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    parser.add_argument(
        "--iterations",
        type=shared.at_least(1, 100_000),
        metavar="N",
        help="of each side (default: 256)",
    )
    shared.add_driver(parser)
    shared.add_tool(parser, "nsys")
    shared.add_output_dir(parser)
    shared.add_format(parser)
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.measure.drivers import choose_driver
    from cuda_overhead.measure.selection import read_catalogue, select
    from cuda_overhead.nsight.cases import heavier_cases
    from cuda_overhead.protocol import Setup
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.tools import require_tool

    nsys, launch = require_tool("nsys", options.nsys), shared.launch_from(options)
    driver, messages = choose_driver(options.driver, launch), Messages(options.verbosity)
    setup = Setup(driver.build, options.device, options.cases)
    catalogue = read_catalogue(launch, setup)
    if options.benchmark or options.cases:
        cases, why = select(catalogue, options.benchmark), "that were named"
    else:
        cases, why = heavier_cases(options.output_dir, catalogue)
    messages.say(driver.announcement)
    messages.say(f"Tracing the cases {why}: {len(cases)}")
    trace_and_show(
        nsys,
        cases,
        setup,
        launch,
        options.output_dir,
        options.iterations,
        options.format,
        sys.stdout,
    )
    return 0


def trace_and_show(
    nsys: Path,
    cases: Sequence["CaseInfo"],
    setup: "Setup",
    launch: "Launch",
    output_dir: Path,
    iterations: int | None,
    format_name: str,
    output: TextIO,
) -> None:
    from cuda_overhead.nsight.cases import DEFAULT_ITERATIONS, trace_cases
    from cuda_overhead.nsight.nsys import new_folder
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.render import render, to_json
    from cuda_overhead.report.traces import traced_cases_report
    from cuda_overhead.results.safe import write_together

    folder = new_folder(output_dir, "cases")
    rows = trace_cases(
        nsys, cases, setup, launch, iterations or DEFAULT_ITERATIONS, folder, Messages().warn
    )
    report = traced_cases_report(rows, "gpu" if setup.driver == "gpu" else "host", str(folder))
    write_together({folder / "cases.json": to_json(report)})
    render(report, format_name, output)
    if any(row.status == "failed" for row in rows):
        output.flush()
        raise MeasurementError("some cases could not be traced. Their rows say why.")
