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
from cuda_overhead.protocol import CaseInfo, Setup
from cuda_overhead.releases.by_instructions import count_changes
from cuda_overhead.releases.by_time import Patience, measure_changes
from cuda_overhead.releases.environments import Environment, environment_for, is_result_file
from cuda_overhead.releases.pair import Diff, Pair, blaming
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
        setup = Setup(choice.build, self.device, self.case_files)
        if not self.case_files:
            self.cases(setup)  # refuse a typo before any long build
        return choice, setup

    def cases(self, setup: Setup, sides: Sequence[Environment] = ()) -> list[CaseInfo]:
        """A user's file may need what only the sides have, so it is they that list its cases."""
        if sides and self.case_files:
            catalogue = _listed_by_any(sides, setup)
        else:
            catalogue = read_catalogue(self.launch, setup)
        return [c for c in select(catalogue, self.patterns, self.routes) if not c.unavailable]


def _listed_by_any(sides: Sequence[Environment], setup: Setup) -> list[CaseInfo]:
    found: dict[str, CaseInfo] = {}
    errors = []
    for side in sides:
        try:
            with blaming(side):
                found |= {case.id: case for case in read_catalogue(side.launch, setup)}
        except InputError as error:
            errors.append(error)
    if len(errors) == len(sides):
        raise errors[0]
    return list(found.values())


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
    sides = [environment_for(spec, scope.launch, progress.say) for spec in specs]
    pair = Pair(sides, scope.cases(setup, sides), setup)
    pair.prepare()
    if metric == "instructions":
        rows = count_changes(pair, valgrind, patience.threshold, progress)
    else:
        rows, _ = measure_changes(pair, patience, progress)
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
    for spec in {*specs} - {*results}:
        choice, setup = scope.open(progress)
        environment = environment_for(spec, scope.launch, progress.say)
        cases = scope.cases(setup, [environment])
        plan = Plan(
            cases, choice, ("python",), scope.device, Effort(patience.rounds), environment.launch
        )
        run = Run(replace(plan, case_files=scope.case_files, facts=environment.facts), progress)
        with blaming(environment):
            run.measure()
        results[spec] = run.results()["python"]
        chosen = [case.id for case in cases]
        names = chosen if scope.patterns or scope.case_files else sorted({*names, *chosen})
    if scope.patterns and len(results) == sum(map(is_result_file, {*specs})):
        listed = [CaseInfo(name, [], None, None, False, "") for name in names]
        names = [case.id for case in select(listed, scope.patterns)]
    return diff_results([results[spec] for spec in specs], specs, names, patience.threshold)
