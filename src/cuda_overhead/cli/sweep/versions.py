"""Measure each case in each release of cuda-bindings."""

import argparse
from pathlib import Path

from cuda_overhead.cli import options as shared

EXAMPLE = "cuda-overhead sweep versions results/versions.csv 12.9.4 13.0.3 13.5.1 -b core"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("database", type=Path, metavar="DB.csv", help="made if it is missing")
    parser.add_argument("versions", nargs="+", metavar="VERSION", help="of cuda-bindings")
    parser.add_argument(
        "--anchor",
        metavar="VERSION",
        help="the release that every step is timed beside (default: the database's, or the first)",
    )
    shared.add_selection(parser)
    shared.add_driver(parser)
    shared.add_rounds(parser, 16, "rounds of each step")
    shared.add_format(parser)
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.cli.verdicts import finish_sweep
    from cuda_overhead.releases.diff import Scope
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.sweeps import versions_report
    from cuda_overhead.sweeps.versions import sweep_versions

    launch = shared.launch_from(options)
    scope = Scope(options.benchmark, options.cases, options.driver, options.device, launch)
    with Messages(options.verbosity) as messages:
        records = sweep_versions(
            options.database, options.versions, options.anchor, scope, options.processes, messages
        )
    return finish_sweep(versions_report(records), options.format)
