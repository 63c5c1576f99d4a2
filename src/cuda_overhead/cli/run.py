"""Measure the cases, print the verdicts and write the result files."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import InputError, Interrupted, MeasurementError

if TYPE_CHECKING:
    from cuda_overhead.measure.schedule import Effort
    from cuda_overhead.measure.suite import Run
    from cuda_overhead.protocol import Setup
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.results.store import Store

EXAMPLE = "cuda-overhead run --fast -b launch -b event.event_record"

_PRESETS = {
    "fast": "8 rounds of 5 values: rougher, still with verdicts",
    "rigorous": "twice the rounds",
    "debug-single-value": "one iteration of each case, as a smoke test",
}
_COUNTS = (
    ("-p", "processes", 1, "rounds, each in a fresh worker (default: 20)"),
    ("-n", "values", 1, "values of each case in a round (default: 10)"),
    ("-l", "loops", 0, "iterations in a value; 0, the default, calibrates to 1 ms"),
    ("-w", "warmups", 0, "values that each round discards first (default: 1)"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_routes(parser)
    parser.add_argument("--list", action="store_true", help="list the cases and measure nothing")
    parser.add_argument(
        "--side", choices=("both", "python", "cpp"), default="both", help="default: both"
    )
    parser.add_argument(
        "--bindings",
        metavar="SPEC",
        help="measure another cuda-bindings: a version, a wheel, a checkout or an interpreter",
    )
    shared.add_driver(parser)
    shared.add_verdict_options(parser, "1us")
    shared.add_format(parser)
    parser.add_argument(
        "--trace", action="store_true", help="then trace the heavier cases with nsys"
    )
    shared.add_tool(parser, "nsys")
    shared.add_output_dir(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="the file for one side")
    parser.add_argument(
        "--append", type=Path, metavar="FILE", help="add the rounds to those that this file holds"
    )

    effort = parser.add_argument_group("effort, as in pyperf")
    presets = effort.add_mutually_exclusive_group()
    for name, text in _PRESETS.items():
        presets.add_argument(
            f"--{name}", dest="preset", action="store_const", const=name, help=text
        )
    for flag, name, least, text in _COUNTS:
        effort.add_argument(flag, f"--{name}", type=shared.at_least(least), metavar="N", help=text)
    effort.add_argument(
        "--min-time",
        type=shared.seconds_or_duration,
        metavar="SECONDS",
        help="the least time of a value, such as 0.1 or 5ms (default: about 1ms)",
    )
    effort.add_argument(
        "--isolated", action="store_true", help="cross-check under a stock pyperf.Runner (slow)"
    )
    shared.add_worker_options(parser)


def _counts(options: argparse.Namespace) -> dict[str, int]:
    given = {name: getattr(options, name) for _, name, _, _ in _COUNTS}
    return {name: count for name, count in given.items() if count is not None}


def _effort(options: argparse.Namespace) -> "Effort":
    from cuda_overhead.measure.schedule import PRESETS

    counts = _counts(options)
    if "processes" in counts:
        counts["rounds"] = counts.pop("processes")
    if "values" in counts:
        counts["slow_values"] = counts["values"]
    return replace(PRESETS[options.preset], **counts, least_seconds=options.min_time or 0)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.comparison import DEFAULT_TARGET_NS
    from cuda_overhead.measure.drivers import choose_driver
    from cuda_overhead.measure.isolated import stock_flags
    from cuda_overhead.measure.plan import Plan
    from cuda_overhead.measure.selection import choose_cases
    from cuda_overhead.measure.suite import Run
    from cuda_overhead.proofs.preflight import describe_routes, doubts
    from cuda_overhead.protocol import SIDES, Setup
    from cuda_overhead.releases.checkout import source_checkout
    from cuda_overhead.releases.environments import environment_for
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.render import render
    from cuda_overhead.report.verdicts import case_list_report
    from cuda_overhead.results.store import Store
    from cuda_overhead.tools import require_tool

    if options.isolated and options.bindings:
        raise InputError("--isolated needs pyperf beside the bindings. Drop it, or --bindings.")
    if options.output and options.side == "both":
        raise InputError(
            "-o names one file, so it needs --side python or cpp. Or use --output-dir."
        )
    launch, facts = shared.launch_from(options), {}
    if spec := options.bindings or source_checkout():
        environment = environment_for(spec, launch, Messages(options.verbosity).say)
        launch, facts = environment.launch, dict(environment.facts)
    # A plain list needs no driver, so it also works where the driver is broken.
    driver = choose_driver("host" if options.list and not options.cases else options.driver, launch)
    setup = Setup(driver.build, options.device, options.cases)
    cases = choose_cases(launch, setup, options.benchmark, options.via)
    if options.list:
        render(case_list_report(cases), options.format, sys.stdout)
        return 0
    nsys = require_tool("nsys", options.nsys) if options.trace else None
    sides = SIDES if options.side == "both" else (options.side,)
    store = Store(options.output_dir, options.output, options.append)
    store.require_writable(sides)
    plan = Plan(
        cases,
        driver,
        sides,
        options.device,
        _effort(options),
        launch,
        options.target or DEFAULT_TARGET_NS,
        stock_flags(options.preset, _counts(options), options.min_time)
        if options.isolated
        else None,
        options.cases,
        facts,
        describe_routes(cases, launch) if options.via else {},
    )
    with Messages(options.verbosity) as messages:
        messages.say(plan.driver.announcement)
        if (minutes := plan.least_seconds() / 60) >= 2:
            messages.say(
                f"With this --min-time the run takes {minutes:.0f} min or more. Lower it, -n or "
                "-p, or choose cases with -b."
            )
        run = Run(replace(plan, doubts=doubts(cases, setup, launch, messages.warn)), messages)
        status = _measure(run, store, messages, options.format, options.check)
    if nsys:
        _trace(nsys, run, setup, options.output_dir, options.format)
    return status


def _trace(nsys: Path, run: "Run", setup: "Setup", output_dir: Path, format_name: str) -> None:
    from cuda_overhead.analysis.comparison import compare
    from cuda_overhead.cli.trace.cases import trace_and_show
    from cuda_overhead.nsight.cases import DEFAULT_CASES, over_target

    results, cases = run.results(), [case for case in run.plan.cases if not case.unavailable]
    wanted = over_target(compare(results.get("cpp"), results.get("python"), None)) or DEFAULT_CASES
    chosen = [case for case in cases if case.id in wanted] or cases
    # A second document would spoil CSV or JSON on standard output.
    form, output = (
        (format_name, sys.stdout) if format_name in ("table", "md") else ("table", sys.stderr)
    )
    print(file=output)
    trace_and_show(nsys, chosen, setup, run.plan.launch, output_dir, None, form, output)


def _measure(
    run: "Run", store: "Store", messages: "Messages", format_name: str, check: bool
) -> int:
    """Whatever goes wrong, save and show what was finished before reporting it."""
    from cuda_overhead.analysis.comparison import compare
    from cuda_overhead.cli.verdicts import show

    def check_files() -> None:
        facts = {side: result.metadata for side, result in run.results().items()}
        store.require_appendable(facts, {case.id: case.source_hash for case in run.plan.cases})

    problem: BaseException | None = None
    try:
        run.measure(check_files)
    except (Interrupted, MeasurementError) as stop:
        problem = stop
    messages.end()
    results = run.results()
    if problem and not any(result.series for result in results.values()):
        raise problem
    try:
        for paths in store.save(results):
            tell = messages.warn if problem or run.failed else messages.say
            tell(f"Wrote {' and '.join(map(str, paths))}")
    except (Interrupted, MeasurementError) as failure:
        problem = failure
    found = compare(results.get("cpp"), results.get("python"), None)
    status = show(found, format_name, check, run.plan.sides[0] if len(results) == 1 else None)
    sys.stdout.flush()
    if problem:
        raise problem
    if run.failed:
        raise MeasurementError(
            f"{', '.join(failure.case for failure in run.failed)} failed, so earlier results were "
            "not replaced. Choose the other cases with -b to get whole files."
        )
    return status
