"""Choosing how BASE and HEAD are compared."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.commands.diff import Options
from cuda_overhead.commands.diff.document import Diff, diff_document
from cuda_overhead.commands.diff.pair import Metric, Pair, Patience
from cuda_overhead.commands.diff.profiles import profiles_document, read_profiles, step_change
from cuda_overhead.commands.diff.saved import saved_changes, saved_warnings
from cuda_overhead.commands.diff.scope import Scope
from cuda_overhead.commands.explain.breakdown import reasons
from cuda_overhead.commands.run.measurement import Run
from cuda_overhead.commands.run.plan import Plan
from cuda_overhead.commands.verify.findings import NO_CALL
from cuda_overhead.commands.verify.preflight import doubts, users_cases
from cuda_overhead.engine import Effort, fitted, select
from cuda_overhead.environments.specs import environment_for, is_result_file
from cuda_overhead.model import Progress, Result
from cuda_overhead.output import Messages, show
from cuda_overhead.results.caveats import shared_driver
from cuda_overhead.results.read import load
from cuda_overhead.stats.change import Change, absent_change, build_change, check_failure
from cuda_overhead.support.errors import InputError, MeasurementError


def execute(options: Options) -> int:
    specs = [options.base, options.head]
    files = list(filter(is_result_file, specs))
    if options.explain and files:
        raise InputError("--explain runs both BASE and HEAD. Name no saved file, or drop it.")
    if profiles := read_profiles(specs, files):
        if options.metric != "time" or options.via or any(options.selection):
            raise InputError(
                "profiles are compared whole, by time. Drop -b, --cases, --via and --metric."
            )
        change = step_change(profiles[0], profiles[1], options.threshold)
        document = profiles_document(profiles, specs, change, options.threshold)
        return show(document, options.format, _failure([change], options))
    saved = {spec: _load_python_result(spec) for spec in files}
    metric: Metric = importlib.import_module(f"{__package__}.by_{options.metric}").METRIC
    scope = Scope(options.selection, options.hardware, options.workers.launch(), options.via)
    scope = metric.narrow(scope, bool(saved))
    patience = Patience(options.threshold, options.rounds, options.budget)
    with Messages(options.workers.verbosity) as messages:
        if saved:
            found = _diff_saved(specs, saved, scope, patience, messages)
        else:
            found = _diff_live(specs, metric, scope, patience, messages, options.explain)
    failure = _failure(found.rows, options)
    status = show(diff_document(found, specs, metric, options.threshold), options.format, failure)
    if not status and any(row.failed_in in ("head", "both") for row in found.rows):
        raise MeasurementError("some cases failed in HEAD. Their rows say why; the others stand.")
    return status


def _failure(rows: Sequence[Change], options: Options) -> str | None:
    return check_failure(rows, options.strict) if options.check or options.strict else None


def _load_python_result(spec: str) -> Result:
    result = load(Path(spec))
    if result.text("side") == "cpp":
        raise InputError(f"{spec} holds the C++ side. Name the run's results-python.json.")
    return result


def _diff_live(
    specs: Sequence[str],
    metric: Metric,
    scope: Scope,
    patience: Patience,
    progress: Progress,
    explain: bool,
) -> Diff:
    choice, setup = scope.open(progress)
    if not setup.case_files:
        scope.cases(setup)  # refuse a typo before any long build
    environments = [environment_for(spec, scope.launch, progress.say) for spec in specs]
    cases = scope.cases(setup, environments)
    for environment in environments:
        setup = fitted(setup, cases, environment.launch)
    pair = Pair(environments, cases, setup)
    found = metric.measure(pair, patience, progress)
    for role, member in pair.pool.members.items():
        for form, why in doubts(
            users_cases(pair.comparable(), member.setup, member.launch)
        ).items():
            # Either may well have learnt to do without a call: that is a change like any other.
            if not why.endswith(NO_CALL):
                found[form] = replace(found[form], invalid=f"in {role.upper()}, {why}")
    rows = [
        build_change(form, found[form], patience.threshold)
        if form in found
        else absent_change(form, pair.losses(form))
        for form in (case.form for case in pair.cases)
    ]
    changed = [
        case
        for case, row in zip(pair.cases, rows, strict=True)
        if explain and row.verdict in ("slower", "faster")
    ]
    causes = reasons(list(pair.pool.members.values()), changed)
    rows = [
        replace(row, why=causes.get(case.form)) for case, row in zip(pair.cases, rows, strict=True)
    ]
    return Diff(rows, True, choice.kind, pair.settings(), pair.warnings())


def _diff_saved(
    specs: Sequence[str],
    saved: dict[str, Result],
    scope: Scope,
    patience: Patience,
    progress: Progress,
) -> Diff:
    forms = sorted({form for r in saved.values() for form in (*r.series, *r.unmeasured)}, key=str)
    patterns, files = scope.selection
    if (live := next((spec for spec in specs if spec not in saved), None)) is not None:
        choice, setup = scope.open(progress)
        environment = environment_for(live, scope.launch, progress.say)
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
