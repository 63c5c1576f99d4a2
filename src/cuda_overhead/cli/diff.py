"""Say which cases got slower or faster between two releases, builds or results."""

import argparse

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import MeasurementError

EXAMPLE = "cuda-overhead diff 13.0.3 ../cuda-python -b core --check --format md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    side = "a cuda-bindings version, a wheel, a checkout, a Python interpreter or a result file"
    parser.add_argument("base", metavar="BASE", help=side)
    parser.add_argument("head", metavar="HEAD", help="likewise")
    shared.add_selection(parser)
    shared.add_routes(parser)
    shared.add_driver(parser)
    parser.add_argument(
        "--metric",
        choices=("time", "instructions"),
        default="time",
        help="default: time. Instructions are counted by valgrind",
    )
    parser.add_argument(
        "--threshold",
        type=shared.percentage,
        default=0.05,
        metavar="PERCENT",
        help="the smallest change that counts (default: 5%%)",
    )
    parser.add_argument(
        "--budget",
        type=shared.seconds,
        default=120.0,
        metavar="SECONDS",
        help="stop adding rounds for undecided cases after this long (default: 120)",
    )
    shared.add_rounds(parser, 16, "rounds that every case gets")
    parser.add_argument(
        "--check", action="store_true", help="exit 1 if a case is slower, or fails in HEAD alone"
    )
    parser.add_argument("--strict", action="store_true", help="--check, and also on inconclusive")
    shared.add_format(parser)
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.change import check_failure
    from cuda_overhead.cli.verdicts import finish
    from cuda_overhead.releases.by_time import Patience
    from cuda_overhead.releases.diff import Scope, diff
    from cuda_overhead.report.diff import diff_report
    from cuda_overhead.report.progress import Messages

    launch = shared.launch_from(options)
    scope = Scope(
        options.benchmark, options.cases, options.driver, options.device, launch, options.via
    )
    patience = Patience(options.threshold, options.processes, options.budget)
    with Messages(options.verbosity) as messages:
        found = diff([options.base, options.head], options.metric, scope, patience, messages)
    failure = check_failure(found.rows, options.strict) if options.check or options.strict else None
    status = finish(diff_report(found, options.threshold), options.format, failure)
    if not status and any(row.failed_in in ("head", "both") for row in found.rows):
        raise MeasurementError("some cases failed in HEAD. Their rows say why; the others stand.")
    return status
