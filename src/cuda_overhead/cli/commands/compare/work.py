"""The verdicts of two files."""

import sys

from cuda_overhead.bench.model import Language
from cuda_overhead.bench.results.comparison import Comparison, check_failure, compare
from cuda_overhead.bench.results.document import verdict_document
from cuda_overhead.bench.results.read import load
from cuda_overhead.cli.commands.compare import Options
from cuda_overhead.cli.shared import Shown
from cuda_overhead.output import Messages, show


def execute(options: Options) -> int:
    found = compare(load(options.cpp), load(options.python), options.target)
    return show_verdicts(found, options.shown, options.format, options.check)


def show_verdicts(
    found: Comparison, shown: Shown, format_name: str, check: bool, only: Language | None = None
) -> int:
    if format_name in ("csv", "json"):  # nobody may be reading standard output
        for warning in found.warnings:
            Messages().warn(warning)
    limit = "the limit" if any(row.budget for row in found.rows) else "the target"
    failure = check_failure([row.verdict for row in found.rows], limit) if check else None
    return show(
        verdict_document(found, shown, format_name == "table" and sys.stdout.isatty(), only),
        format_name,
        failure,
    )
