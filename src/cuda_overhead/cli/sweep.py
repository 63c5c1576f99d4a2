"""Fill a CSV database, a release or an architecture at a time."""

import argparse
import sys
from pathlib import Path

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import MeasurementError
from cuda_overhead.report.record import Report

EXAMPLE = "cuda-overhead sweep versions results/versions.csv 12.9.4 13.0.3 13.5.1 -b core"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="sweeps", metavar="KIND", required=True)
    versions = shared.add_command(kinds, "versions", "Measure each case in each release.", EXAMPLE)
    versions.add_argument("database", type=Path, metavar="DB.csv", help="made if it is missing")
    versions.add_argument("versions", nargs="+", metavar="VERSION", help="of cuda-bindings")
    versions.add_argument(
        "--anchor",
        metavar="VERSION",
        help="the release that every step is timed beside (default: the database's, or the first)",
    )
    shared.add_selection(versions)
    shared.add_driver(versions)
    shared.add_rounds(versions, 16, "rounds of each step")
    shared.add_format(versions)
    shared.add_worker_options(versions)
    versions.set_defaults(sweep=_versions)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.report.render import render

    report = options.sweep(options)
    render(report, options.format, sys.stdout)
    if any(record["status"] == "failed" for record in report.records):
        sys.stdout.flush()
        raise MeasurementError("some steps failed. The rest are saved; run again to retry these.")
    return 0


def _versions(options: argparse.Namespace) -> Report:
    from cuda_overhead.releases.diff import Scope
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.sweeps import versions_report
    from cuda_overhead.sweeps.versions import sweep_versions

    launch = shared.launch_from(options)
    scope = Scope(options.benchmark, options.cases, options.driver, options.device, launch)
    with Messages(options.verbosity) as messages:
        return versions_report(
            sweep_versions(
                options.database,
                options.versions,
                options.anchor,
                scope,
                options.processes,
                messages,
            )
        )
