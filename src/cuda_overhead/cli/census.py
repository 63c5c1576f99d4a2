"""Time every function of cuda.bindings.driver under the host driver."""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import MeasurementError

EXAMPLE = "cuda-overhead census --filter 'cuMem*' -o results/census.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="TEXT|GLOB",
        help="only functions whose names hold this text or match this glob; may be repeated",
    )
    parser.add_argument(
        "--via",
        choices=("bindings", "v2"),
        default="bindings",
        help="v2 takes the functions of cuda.bindings._v2.driver (default: bindings)",
    )
    shared.add_verdict_options(parser, "1us")
    shared.add_format(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also save it as JSON")
    shared.add_rounds(parser, 12, "rounds")
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.comparison import DEFAULT_TARGET_NS, check_failure
    from cuda_overhead.census.survey import EFFORT, take_census
    from cuda_overhead.cli.verdicts import finish
    from cuda_overhead.measure.process import Worker
    from cuda_overhead.report.census import census_report
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.render import to_json
    from cuda_overhead.results.metadata import machine_metadata
    from cuda_overhead.results.safe import require_writable, write_together

    if options.output:
        require_writable(options.output)
    effort = replace(EFFORT, rounds=options.processes)
    spawn = partial(Worker, shared.launch_from(options))
    target = options.target or DEFAULT_TARGET_NS
    with Messages(options.verbosity) as messages:
        census = take_census(options.filter, target, effort, spawn, messages, options.via)
        if census.absent and options.format in ("csv", "json"):
            messages.warn(f"skipped: {census.absent}")
    report = census_report(census, str(machine_metadata().get("cpu_model_name", "")) or None)
    verdicts = [entry.verdict for entry in census.entries]
    try:
        if options.output and not census.absent:
            write_together({options.output: to_json(report)})
    finally:
        status = finish(report, options.format, check_failure(verdicts) if options.check else None)
    if "failed" in verdicts:
        sys.stdout.flush()
        raise MeasurementError("some functions failed. Their rows say why; the others stand.")
    return status
