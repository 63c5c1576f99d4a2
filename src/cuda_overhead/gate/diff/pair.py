"""Two environments that run the same cases, and what a metric makes of them."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cuda_overhead.bench.engine import Effort, Group, Member, Schedule, Timer, Worker, WorkerPool
from cuda_overhead.bench.model import ROLES, CaseInfo, Form, Launch, Unmeasured
from cuda_overhead.bench.protocol import ProjectUse, Setup
from cuda_overhead.gate.diff.change import Evidence
from cuda_overhead.gate.diff.listing import DECLARED_APART, list_cases
from cuda_overhead.gate.diff.sameness import (
    changed_case,
    changed_copy,
    refuse_same_code,
    shared_code,
)
from cuda_overhead.gate.diff.scope import Scope
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import Progress


@dataclass(frozen=True)
class StopCriteria:
    """What ends a diff: its rounds are done, and each case is decided or the time is spent."""

    threshold: float = 0.05
    rounds: int = 16
    budget_seconds: float = 120


class Pair:
    def __init__(
        self,
        environments: Sequence[Environment],
        cases: Sequence[CaseInfo],
        setup: Setup,
        spawn: Callable[[Launch], Worker] = Worker,
    ) -> None:
        self.environments = dict(zip(ROLES, environments, strict=True))
        self.cases = cases
        members = {role: Member(own.launch, setup) for role, own in self.environments.items()}
        self.pool = WorkerPool(members, spawn)
        self._case_files = setup.case_files
        if not setup.case_files:
            return
        for role, member in members.items():
            # A user's file may declare other cases in this environment, or fail to import there.
            listing = list_cases(member.launch, setup)
            files = [path for path in setup.case_files if path not in listing.errors]
            member.setup = replace(setup, case_files=files)
            for loss in filter(None, (listing.loss(c, role) for c in cases if c.from_user)):
                self.pool.lose(loss)

    def calibrated(self, effort: Effort, watching: bool = False) -> Timer:
        """Return a timer whose loops are calibrated, which also finds the cases that fail."""
        groups = [Group(tuple(map(case.arm, case.languages)), case.slow) for case in self.cases]
        searched = [case for case in self.cases if watching and not case.slow]
        timer = Timer(
            self.pool,
            Schedule(groups, effort, ROLES),
            watched=[case.arm() for case in searched if case.is_watched],
            glanced=[case.arm() for case in searched if not case.is_watched],
        )
        timer.calibrate()
        if self.comparable():
            refuse_same_code(self._uses(), self.settings()[-1].get("project", "the project"))
        return timer

    def _uses(self) -> list[ProjectUse]:
        return [member.project_use for member in self.pool.members.values()]

    def comparable(self) -> list[CaseInfo]:
        return [case for case in self.cases if not self.pool.is_lost(case.form)]

    def shares_twin(self, case: CaseInfo) -> bool:
        """Whether both run the same compiled loop against the same library.

        Each has its own NVRTC, whose time also moves with the heap by more than the overhead.
        """
        same_build = len({environment.abi for environment in self.environments.values()}) == 1
        calls_driver = case.twin is not None and not case.twin.startswith("nvrtc.")
        # Beside a call of many milliseconds, the overhead is too small to have a ratio.
        return calls_driver and same_build and not case.slow

    def losses(self, form: Form) -> dict[str, Unmeasured]:
        lost = {role: member.lost.get(form) for role, member in self.pool.members.items()}
        return {role: Unmeasured(loss.verdict, loss.reason) for role, loss in lost.items() if loss}

    def unmeasured_changes(self) -> dict[Form, str]:
        """Why some cases' figures leave out a difference between BASE and HEAD."""
        environments = list(self.environments.values())
        copy = changed_copy(self._uses(), environments)
        found = {}
        for case in (case for case in self.cases if case.from_user):
            if any(loss.reason == DECLARED_APART for loss in self.losses(case.form).values()):
                found[case.form] = "give it one declaration for both"
            elif why := changed_case(case, environments, self._case_files):
                found[case.form] = why
            elif copy and not self.pool.is_lost(case.form):
                found[case.form] = copy
        return found

    def settings(self) -> list[dict[str, str]]:
        members = self.pool.members
        return [{**members[role].facts, **own.facts} for role, own in self.environments.items()]

    def warnings(self) -> list[str]:
        own = dict.fromkeys(s["warning"] for s in self.settings() if "warning" in s)
        environments = list(self.environments.values())
        return [*own, *shared_code(self._uses(), environments, self._case_files)]


class Metric(NamedTuple):
    name: str
    unit: str
    plural: str
    show: Callable[[float], str]
    measure: Callable[[Pair, StopCriteria, Progress], dict[Form, Evidence]]
    # Refuse what it cannot compare, before any long work. It is told whether a file is given.
    narrow: Callable[[Scope, bool], Scope] = lambda scope, _: scope


def metric_named(name: str) -> Metric:
    found: Metric = importlib.import_module(f"{__package__}.by_{name}").METRIC
    return found
