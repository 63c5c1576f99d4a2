"""Printing the verdicts of `run` and `compare`."""

import sys

from cuda_overhead.bench.model import Language, Shown
from cuda_overhead.bench.results.comparison import Comparison, check_failure
from cuda_overhead.bench.results.document import verdict_document
from cuda_overhead.output import Messages, show


def show_verdicts(
    found: Comparison, shown: Shown, format_name: str, check: bool, only: Language | None = None
) -> int:
    """Print the verdicts. Return the exit status, which is 1 if they are checked and fail."""
    if format_name in ("csv", "json"):  # nobody may be reading standard output
        for warning in found.warnings:
            Messages().warn(warning)
    limit = "the limit" if any(row.budget for row in found.rows) else "the target"
    failure = check_failure([row.verdict for row in found.rows], limit) if check else None
    folds = format_name == "table" and sys.stdout.isatty()
    return show(verdict_document(found, shown, folds, only), format_name, failure)
