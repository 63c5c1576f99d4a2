"""Choosing how two sides are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuda_overhead.errors import InputError
from cuda_overhead.measure.drivers import Choice, choose_driver
from cuda_overhead.measure.plan import Plan
from cuda_overhead.measure.process import Launch
from cuda_overhead.measure.rounds import Progress
from cuda_overhead.measure.schedule import Effort
from cuda_overhead.measure.selection import read_catalogue, select
from cuda_overhead.measure.suite import Run
from cuda_overhead.naming import area_of
from cuda_overhead.proofs.preflight import doubts
from cuda_overhead.proofs.verify import NO_CALL
from cuda_overhead.protocol import CaseInfo, Setup
from cuda_overhead.releases.by_instructions import count_changes
from cuda_overhead.releases.by_time import Patience, measure_changes
from cuda_overhead.releases.environments import (
    Environment,
    blaming,
    environment_for,
    is_result_file,
)
from cuda_overhead.releases.listing import listed_by_any
from cuda_overhead.releases.pair import ROLES, Diff, Pair
from cuda_overhead.releases.saved import diff_results
from cuda_overhead.results.model import Result
from cuda_overhead.results.read import load
from cuda_overhead.tools import require_tool


@dataclass(frozen=True)
class Scope:
    """Which cases run, and on what."""

    patterns: Sequence[str]
    case_files: list[str]
    driver: str
    device: int
    launch: Launch
    routes: Sequence[str] = ()
    why_host: str | None = None

    def open(self, progress: Progress) -> tuple[Choice, Setup]:
        choice = choose_driver(self.driver, self.launch)
        progress.say(replace(choice, why=self.why_host or choice.why).announcement)
        return choice, Setup(choice.build, self.device, self.case_files)

    def cases(
        self, setup: Setup, sides: Sequence[Environment] = (), saved: Sequence[str] = ()
    ) -> list[CaseInfo]:
        """The chosen ones of those that any side has, or that a saved result names."""
        own = sides and self.case_files
        catalogue = listed_by_any(sides, setup) if own else read_catalogue(self.launch, setup)
        known = {case.id for case in catalogue}
        catalogue += [self.named(name) for name in saved if name not in known]
        return [c for c in select(catalogue, self.patterns, self.routes) if not c.unavailable]

    def named(self, name: str) -> CaseInfo:
        """A case of which only the ID is known. It has no source, so it cannot run."""
        from_user = name.partition(".")[0] in map(area_of, self.case_files)
        return CaseInfo(name, [], None, None, False, "", from_user=from_user)


def diff(
    specs: Sequence[str], metric: str, scope: Scope, patience: Patience, progress: Progress
) -> Diff:
    saved = {spec: _load_python_side(spec) for spec in specs if is_result_file(spec)}
    if metric == "instructions":
        if saved or scope.driver == "gpu":
            raise InputError(
                "instructions are counted in two environments under the host driver. Drop "
                f"{'the saved result' if saved else '--driver gpu'}, or use --metric time."
            )
        scope = replace(scope, driver="host", why_host="instructions are counted under it")
        valgrind = require_tool("valgrind")
    if saved:
        return _diff_saved(specs, saved, scope, patience, progress)
    choice, setup = scope.open(progress)
    if not scope.case_files:
        scope.cases(setup)  # refuse a typo before any long build
    sides = [environment_for(spec, scope.launch, progress.say) for spec in specs]
    pair = Pair(sides, scope.cases(setup, sides), setup)
    pair.prepare()
    if metric == "instructions":
        rows = count_changes(pair, valgrind, patience.threshold, progress)
    else:
        rows, _ = measure_changes(pair, patience, progress)
    for role, side, sampler in zip(ROLES, sides, pair.samplers, strict=True):
        with blaming(side):
            found = doubts(pair.comparable(), sampler.setup, side.launch, lambda _: None)
        # A side may well have learnt to do without a call: that is a change like any other.
        for name in (name for name in found if not found[name].endswith(NO_CALL)):
            why = f"in {role.upper()}, {found[name]}"
            rows[name] = replace(rows[name], verdict="inconclusive", reason=why)
    return pair.finish(rows, metric, choice.kind)


def _load_python_side(spec: str) -> Result:
    result = load(Path(spec))
    if result.text("side") == "cpp":
        raise InputError(f"{spec} holds the C++ side. Name the run's results-python.json.")
    return result


def _diff_saved(
    specs: Sequence[str],
    results: dict[str, Result],
    scope: Scope,
    patience: Patience,
    progress: Progress,
) -> Diff:
    names = sorted({name for r in results.values() for name in (*r.series, *r.unmeasured)})
    live = next((spec for spec in specs if spec not in results), None)
    if live is not None:
        choice, setup = scope.open(progress)
        environment = environment_for(live, scope.launch, progress.say)
        chosen = scope.cases(setup, [environment], names)
        cases = [case for case in chosen if case.source_hash]
        plan = Plan(
            cases, choice, ("python",), scope.device, Effort(patience.rounds), environment.launch
        )
        plan = replace(plan, case_files=scope.case_files, facts=environment.facts)
        with blaming(environment):
            found = doubts(cases, setup, environment.launch, progress.warn)
            run = Run(replace(plan, doubts=found), progress)
            run.measure()
        results[live] = run.results()["python"]
        ids = [case.id for case in chosen]
        names = ids if scope.patterns or scope.case_files else sorted({*names, *ids})
    elif scope.patterns:
        names = [case.id for case in select(list(map(scope.named, names)), scope.patterns)]
    return diff_results([results[spec] for spec in specs], specs, names, patience.threshold)
