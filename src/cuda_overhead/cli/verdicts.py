"""How `run` and `compare` end: the report, then the status."""

import sys

from cuda_overhead.analysis.comparison import Comparison
from cuda_overhead.protocol import Side
from cuda_overhead.report.progress import Messages
from cuda_overhead.report.render import render
from cuda_overhead.report.verdicts import verdict_report


def show(found: Comparison, format_name: str, check: bool, only: Side | None = None) -> int:
    messages = Messages()
    if format_name in ("csv", "json"):  # nobody may be reading standard output
        for warning in found.warnings:
            messages.warn(warning)
    failure = found.check_failure() if check else None
    render(verdict_report(found, only), format_name, sys.stdout)
    if failure:
        sys.stdout.flush()
        messages.say(f"check failed: {failure}")
    return 1 if failure else 0
