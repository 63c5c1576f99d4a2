"""How a command with verdicts ends: the report, then the status."""

import sys

from cuda_overhead.analysis.comparison import Comparison, check_failure
from cuda_overhead.errors import MeasurementError
from cuda_overhead.protocol import Side
from cuda_overhead.report.progress import Messages
from cuda_overhead.report.record import Report
from cuda_overhead.report.render import render
from cuda_overhead.report.verdicts import verdict_report


def show(found: Comparison, format_name: str, check: bool, only: Side | None = None) -> int:
    if format_name in ("csv", "json"):  # nobody may be reading standard output
        for warning in found.warnings:
            Messages().warn(warning)
    failure = check_failure([row.verdict for row in found.rows]) if check else None
    return finish(verdict_report(found, only), format_name, failure)


def finish(report: Report, format_name: str, failure: str | None) -> int:
    render(report, format_name, sys.stdout)
    if failure:
        sys.stdout.flush()
        Messages().say(f"check failed: {failure}")
    return 1 if failure else 0


def finish_sweep(report: Report, format_name: str) -> int:
    render(report, format_name, sys.stdout)
    if any(record["status"] == "failed" for record in report.records):
        sys.stdout.flush()
        raise MeasurementError("some steps failed. The rest are saved; run again to retry these.")
    return 0
