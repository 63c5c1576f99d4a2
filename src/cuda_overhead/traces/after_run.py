"""Tracing the heavier cases of a run, for `run --trace`."""

import sys
from pathlib import Path

from cuda_overhead.bench.results.comparison import Comparison
from cuda_overhead.bench.run.plan import Plan
from cuda_overhead.traces.cases import Tracer
from cuda_overhead.traces.selection import DEFAULT_CASES, over_target


def trace_after_run(
    nsys: Path, plan: Plan, found: Comparison, output_dir: Path, format_name: str
) -> None:
    """Trace the run's misses, or else its cases of the default set, or else all of them."""
    cases = [case for case in plan.cases if not case.unavailable]
    wanted = over_target(found) or DEFAULT_CASES
    chosen = [case for case in cases if case.form in wanted] or cases
    # A second document would spoil CSV or JSON on standard output.
    output = sys.stdout if format_name in ("table", "md") else sys.stderr
    print(file=output)
    tracer = Tracer(nsys, plan.setup, plan.launch, output_dir)
    tracer.trace_and_show(chosen, "md" if format_name == "md" else "table", output)
