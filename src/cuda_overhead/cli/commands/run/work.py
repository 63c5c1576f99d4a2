"""From the options to a plan, and from its results to files and verdicts."""

import sys
from dataclasses import replace

from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.engine import absent_routes, fitted, read_catalogue, select
from cuda_overhead.bench.model import LANGUAGES, CaseInfo
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.comparison import Comparison, compare
from cuda_overhead.bench.results.store import Store
from cuda_overhead.bench.run.case_list import case_list_document
from cuda_overhead.bench.run.isolated import stock_flags
from cuda_overhead.bench.run.measurement import Run
from cuda_overhead.bench.run.plan import Plan, effort_for, glancing_workers
from cuda_overhead.bench.verify.preflight import (
    built_in_cases,
    describe_routes,
    doubts,
    users_cases,
)
from cuda_overhead.cli.commands.compare.work import show_verdicts
from cuda_overhead.cli.commands.run import Options
from cuda_overhead.gate.environments.checkout import source_checkout
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.environments.specs import environment_for
from cuda_overhead.output import Messages, show
from cuda_overhead.support.errors import InputError, Interrupted, MeasurementError
from cuda_overhead.support.tools import require_tool
from cuda_overhead.traces.cases import Tracer
from cuda_overhead.traces.selection import DEFAULT_CASES, over_target


def execute(options: Options) -> int:
    if options.effort.isolated and options.bindings:
        raise InputError("--isolated needs pyperf beside the bindings. Drop it, or --bindings.")
    if options.output and options.language == "both":
        raise InputError(
            "-o names one file, so it needs --side python or cpp. Or use --output-dir."
        )
    messages = Messages(options.workers.verbosity)
    environment = Environment(options.workers.launch())
    if spec := options.bindings or source_checkout():
        environment = environment_for(spec, environment.launch, messages.say)
    launch, (patterns, files) = replace(environment.launch, label=""), options.selection
    # A plain list needs no driver, so it also works where the driver is broken.
    wanted = "host" if options.list_only and not files else options.hardware.driver
    driver = choose_driver(wanted, launch)
    setup = Setup(driver.build, options.hardware.device, files)
    cases = select(catalogue := read_catalogue(launch, setup), patterns, options.via)
    if "all" in options.via and (absent := absent_routes(catalogue)):
        messages.say(f"Left out, since their frameworks are not installed: {', '.join(absent)}.")
    if options.list_only:
        return show(case_list_document(cases), options.format)
    nsys = require_tool("nsys", options.nsys) if options.trace else None
    languages = LANGUAGES if options.language == "both" else (options.language,)
    store = Store(options.output_dir, options.output, options.append)
    store.require_writable(languages)
    setup = fitted(setup, cases, launch)
    seen = built_in_cases(cases, launch) if options.via or setup.frameworks else {}
    described = describe_routes(seen) if options.via else {}
    plan = Plan(
        cases,
        driver,
        setup,
        launch,
        languages,
        replace(effort_for(options.effort), glancing_workers=glancing_workers(driver, launch)),
        options.target,
        stock_flags(options.effort) if options.effort.isolated else None,
        {**environment.facts, **{f"route_{name}": text for name, text in described.items()}},
    )
    with messages:
        messages.say(driver.announcement)
        if (minutes := plan.least_seconds() / 60) >= 2:
            messages.say(
                f"With this --min-time the run takes {minutes:.0f} min or more. Lower it, -n or "
                "-p, or choose cases with -b."
            )
        seen |= (users := users_cases(cases, setup, launch))
        made = {form: finding.calls_made for form, finding in seen.items()}
        run = Run(replace(plan, doubts=doubts(users, messages.warn), calls_made=made), messages)
        found, status = _measure(run, store, messages, options)
    if nsys:
        _trace(Tracer(nsys, setup, launch, options.output_dir), cases, found, options.format)
    return status


def _measure(
    run: Run, store: Store, messages: Messages, options: Options
) -> tuple[Comparison, int]:
    """Whatever goes wrong, save and show what was finished before reporting it."""

    def check_files() -> None:
        facts = {language: result.metadata for language, result in run.results().items()}
        store.require_appendable(facts, {case.form: case.source_hash for case in run.plan.cases})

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
    only = None if options.language == "both" else options.language
    status = show_verdicts(found, options.shown, options.format, options.check, only)
    if problem:
        raise problem
    if run.failed:
        raise MeasurementError(
            f"{', '.join(map(str, run.failed))} failed, so earlier results were "
            "not replaced. Choose the other cases with -b to get whole files."
        )
    return found, status


def _trace(tracer: Tracer, cases: list[CaseInfo], found: Comparison, format_name: str) -> None:
    cases, wanted = (
        [case for case in cases if not case.unavailable],
        over_target(found) or DEFAULT_CASES,
    )
    # A second document would spoil CSV or JSON on standard output.
    output = sys.stdout if format_name in ("table", "md") else sys.stderr
    print(file=output)
    chosen = [case for case in cases if case.form in wanted] or cases
    tracer.trace_and_show(chosen, "md" if format_name == "md" else "table", output)
