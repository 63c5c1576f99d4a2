"""Choosing the cases to trace."""

import sys
from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.engine import fitted, read_catalogue, select
from cuda_overhead.bench.model import CaseInfo, Form
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.comparison import Comparison, latest_misses
from cuda_overhead.cli.commands.trace.cases import Options
from cuda_overhead.output import Messages
from cuda_overhead.support.tools import require_tool
from cuda_overhead.traces.cases import Tracer

DEFAULT_CASES = [
    *(
        Form(f"launch.launch_{name}")
        for name in ("16_args", "256_args", "512_args", "512_ints", "2048b")
    ),
    Form("pointer_attributes.pointer_get_attributes"),
]


def over_target(found: Comparison) -> list[Form]:
    return [row.form for row in found.rows if row.verdict == "over"]


def _heavier_cases(folder: Path, catalogue: Sequence[CaseInfo]) -> tuple[list[CaseInfo], str]:
    """The cases to trace when none is named, and why these."""
    over = latest_misses(folder)
    if chosen := [case for case in catalogue if case.form in over]:
        return chosen, "that were over the target in the latest results"
    return [case for case in catalogue if case.form in DEFAULT_CASES], "of the default set"


def execute(options: Options) -> int:
    nsys, launch = require_tool("nsys", options.nsys), options.workers.launch()
    driver, (patterns, files) = choose_driver(options.hardware.driver, launch), options.selection
    setup = Setup(driver.build, options.hardware.device, files)
    catalogue = read_catalogue(launch, setup)
    if patterns or files:
        cases, why = select(catalogue, patterns), "that were named"
    else:
        cases, why = _heavier_cases(options.output_dir, catalogue)
    messages = Messages(options.workers.verbosity)
    messages.say(driver.announcement)
    messages.say(f"Tracing the cases {why}: {len(cases)}")
    setup = fitted(setup, cases, launch)
    tracer = Tracer(
        nsys, setup, launch, options.output_dir, options.iterations, options.keep_report
    )
    tracer.trace_and_show(cases, options.format, sys.stdout)
    return 0
