"""Choosing how BASE and HEAD are compared."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.bench.engine import Effort, fitted, select
from cuda_overhead.bench.model import Form, Result
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.caveats import shared_driver
from cuda_overhead.bench.results.read import load
from cuda_overhead.bench.run.measurement import Run
from cuda_overhead.bench.run.plan import Plan
from cuda_overhead.bench.verify.preflight import doubts, users_cases
from cuda_overhead.cli.commands.diff import Options
from cuda_overhead.gate.diff.bisect import Untestable, bisect_status
from cuda_overhead.gate.diff.change import Change, absent_change, check_failure
from cuda_overhead.gate.diff.document import Diff, diff_document
from cuda_overhead.gate.diff.live import diff_live
from cuda_overhead.gate.diff.pair import Patience, metric_named
from cuda_overhead.gate.diff.profiles import (
    profiles_document,
    read_profiles,
    require_steps,
    step_change,
)
from cuda_overhead.gate.diff.removed import removed_cases
from cuda_overhead.gate.diff.saved import saved_changes, saved_warnings
from cuda_overhead.gate.diff.scope import Scope
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.environments.specs import Specs, is_result_file
from cuda_overhead.output import Messages, show
from cuda_overhead.support.errors import InputError, MeasurementError, OverheadError
from cuda_overhead.support.progress import Progress


def execute(options: Options) -> int:
    specs = [options.base, options.head]
    files = list(filter(is_result_file, specs))
    if options.explain and files:
        raise InputError("--explain runs both BASE and HEAD. Name no saved file, or drop it.")
    if files and "metric" in options.settled:
        options = options._replace(metric="time")
    if profiles := read_profiles(specs, files):
        typed = [v for k, v in options.selection._asdict().items() if k not in options.settled]
        if options.metric != "time" or options.via or any(typed):
            raise InputError(
                "profiles are compared whole, by time. Drop -b, --cases, --via and --metric."
            )
        require_steps(specs, profiles, options.bisect)
        change = step_change(profiles[0], profiles[1], options.threshold)
        document = profiles_document(profiles, specs, change, options.threshold)
        status = show(document, options.format, _failure([change], options))
        return _status([change], status, options)
    saved = {spec: _load_python_result(spec) for spec in files}
    metric, live = metric_named(options.metric), [spec for spec in specs if spec not in saved]
    scope = Scope(options.selection, options.hardware, options.workers.launch(), options.via)
    scope = replace(scope, by_settings="case_files" in options.settled)
    scope, known = metric.narrow(scope, bool(saved)), Specs(live, options.project)
    patience = Patience(options.threshold, options.rounds, options.budget)
    with Messages(options.workers.verbosity) as messages:
        if saved:
            found = _diff_saved(specs, saved, known, scope, patience, messages)
        else:
            _, setup = scope.open(messages)
            environments = _environments(known, scope, setup, options, messages)
            chosen = scope.cases(setup, environments, _removed(environments, scope))
            cases = [case for case in chosen if case.source_hash]
            found = diff_live(
                environments, cases, setup, metric, patience, messages, options.explain
            )
            found.rows.extend(
                absent_change(case.form, {"head": None}) for case in chosen if not case.source_hash
            )
    failure = _failure(found.rows, options)
    status = show(diff_document(found, specs, metric, options.threshold), options.format, failure)
    return _status(found.rows, status, options)


def _status(rows: Sequence[Change], checked: int, options: Options) -> int:
    if options.bisect:
        return bisect_status(rows)
    if not checked and any(row.failed_in in ("head", "both") for row in rows):
        raise MeasurementError("some cases failed in HEAD. Their rows say why; the others stand.")
    return checked


def _environments(
    specs: Specs, scope: Scope, setup: Setup, options: Options, progress: Progress
) -> list[Environment]:
    if not setup.case_files:
        scope.cases(setup)  # refuse a typo before any long build
    base = specs.environment(options.base, scope.launch, progress.say)
    if "project" in base.facts and not (any(options.selection) or options.via):
        raise InputError(
            f"no built-in case runs {base.facts['project']}. Name your own with --cases FILE.py, "
            "or with `cases` in [tool.cuda-overhead] of pyproject.toml."
        )
    try:
        return [base, specs.environment(options.head, scope.launch, progress.say)]
    except OverheadError as error:
        raise Untestable(str(error)) if options.bisect else error from None


def _removed(environments: Sequence[Environment], scope: Scope) -> list[Form]:
    base, head = (environment.checkout for environment in environments)
    files = scope.selection.case_files
    return list(removed_cases(base, head, files, scope.by_settings)) if base and head else []


def _failure(rows: Sequence[Change], options: Options) -> str | None:
    return check_failure(rows, options.strict) if options.check or options.strict else None


def _load_python_result(spec: str) -> Result:
    result = load(Path(spec))
    if result.text("side") == "cpp":
        raise InputError(f"{spec} holds the C++ side. Name the run's results-python.json.")
    return result


def _diff_saved(
    specs: Sequence[str],
    saved: dict[str, Result],
    known: Specs,
    scope: Scope,
    patience: Patience,
    progress: Progress,
) -> Diff:
    forms = sorted({form for r in saved.values() for form in (*r.series, *r.unmeasured)}, key=str)
    patterns, files = scope.selection
    if (live := next((spec for spec in specs if spec not in saved), None)) is not None:
        choice, setup = scope.open(progress)
        environment = known.environment(live, scope.launch, progress.say)
        chosen = scope.cases(setup, [environment], forms)
        cases, launch = [case for case in chosen if case.source_hash], environment.launch
        setup = fitted(setup, cases, launch)
        plan = Plan(cases, choice, setup, launch, ("python",), Effort(patience.rounds))
        found = doubts(users_cases(cases, setup, launch), progress.warn)
        (run := Run(replace(plan, facts=environment.facts, doubts=found), progress)).measure()
        saved[live], own = run.results()["python"], [case.form for case in chosen]
        forms = own if patterns or files else sorted({*forms, *own}, key=str)
    elif patterns:
        forms = [case.form for case in select(list(map(scope.named, forms)), patterns)]
    results = [saved[spec] for spec in specs]
    return Diff(
        saved_changes(forms, results, patience.threshold),
        False,
        shared_driver(results),
        [{key: str(value) for key, value in result.metadata.items()} for result in results],
        saved_warnings(results),
    )
