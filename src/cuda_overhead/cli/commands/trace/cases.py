"""`trace cases`: tracing the heavier cases, in Python and in C++."""

import sys
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.commands.trace import KEEP_REPORT
from cuda_overhead.traces.defaults import ITERATIONS

EXAMPLE = "cuda-overhead trace cases -b launch_16_args"
TAKES_SETTINGS = True


class Options(NamedTuple):
    selection: shared.Selection = flags.NESTED
    iterations: int = flags.number(
        "--iterations",
        most=100_000,
        default=ITERATIONS,
        help=f"of each side (default: {ITERATIONS})",
    )
    hardware: shared.Hardware = flags.NESTED
    nsys: Path | None = shared.NSYS
    keep_report: bool = KEEP_REPORT
    output_dir: Path = shared.OUTPUT_DIR
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED


def execute(options: Options) -> int:
    from cuda_overhead.bench.drivers import choose_driver
    from cuda_overhead.bench.engine import fitted
    from cuda_overhead.bench.protocol import Setup
    from cuda_overhead.output import Messages
    from cuda_overhead.support.tools import require_tool
    from cuda_overhead.traces.cases import Tracer
    from cuda_overhead.traces.selection import cases_to_trace

    nsys = require_tool("nsys", options.nsys)
    launch = options.workers.launch()
    driver = choose_driver(options.hardware.driver, launch)
    setup = Setup(driver.build, options.hardware.device, options.selection.case_files)
    cases, why = cases_to_trace(launch, setup, options.selection.patterns, options.output_dir)
    messages = Messages(options.workers.verbosity)
    messages.say(driver.announcement)
    messages.say(f"Tracing the cases {why}: {len(cases)}")
    setup = fitted(setup, cases, launch)
    tracer = Tracer(
        nsys, setup, launch, options.output_dir, options.iterations, options.keep_report
    )
    tracer.trace_and_show(cases, options.format, sys.stdout)
    return 0
