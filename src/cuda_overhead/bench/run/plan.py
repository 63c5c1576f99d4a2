"""What a run will measure, and how."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuda_overhead.bench.drivers import Choice
from cuda_overhead.bench.engine import Effort, Group, Schedule
from cuda_overhead.bench.model import (
    BINDINGS,
    LANGUAGES,
    ArmId,
    CaseInfo,
    ChosenEffort,
    Form,
    Language,
    Launch,
)
from cuda_overhead.bench.model.budgets import THE_TARGET
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.stats.verdict import DEFAULT_TARGET_NS

_MOST_LOOPS = 2**14  # a twin of a nanosecond needs no more, and a whole slice would be wasted on it
_PRESETS = {
    None: Effort(),
    "fast": Effort(rounds=8, values=5, slow_values=1),
    "rigorous": Effort(rounds=40),
    "debug-single-value": Effort(rounds=1, values=1, slow_values=1, warmups=0, loops=1),
}


def glancing_workers(driver: Choice, launch: Launch) -> int:
    """How many workers glance at once: two if each has a CPU, but one on a GPU."""
    return min(2, len(launch.affinity or os.sched_getaffinity(0))) if driver.kind == "host" else 1


def effort_for(chosen: ChosenEffort) -> Effort:
    usual = _PRESETS[chosen.preset]
    return replace(
        usual,
        rounds=chosen.processes or usual.rounds,
        values=chosen.values or usual.values,
        slow_values=chosen.values or usual.slow_values,
        warmups=usual.warmups if chosen.warmups is None else chosen.warmups,
        loops=usual.loops if chosen.loops is None else chosen.loops,
        least_seconds=chosen.min_time or 0,
    )


def arm_of(case: CaseInfo, language: Language) -> ArmId:
    """The arm that times a case in a language. All the routes of a case share its twin."""
    return ArmId(case.id, language="cpp") if language == "cpp" else case.arm()


@dataclass(frozen=True)
class Plan:
    cases: Sequence[CaseInfo]
    driver: Choice
    setup: Setup
    launch: Launch = field(default_factory=Launch)
    languages: tuple[Language, ...] = LANGUAGES
    effort: Effort = field(default_factory=Effort)
    chosen_target_ns: float | None = None
    stock_flags: list[str] | None = None  # if given, pyperf times the arms with these flags
    facts: Mapping[str, str] = field(default_factory=dict)  # for the files' metadata
    doubts: Mapping[Form, str] = field(default_factory=dict)  # why a case can get no verdict
    calls_made: Mapping[Form, str | None] = field(default_factory=dict)

    @property
    def target_ns(self) -> float:
        return self.chosen_target_ns or DEFAULT_TARGET_NS

    def budget_of(self, case: CaseInfo) -> str | None:
        is_alone = case.from_user and not (case.twin or case.baseline)
        return case.budget or (THE_TARGET if is_alone and self.chosen_target_ns else None)

    def _arms(self, case: CaseInfo) -> list[ArmId]:
        if case.unavailable:
            return []
        arms = [arm_of(case, language) for language in self.languages if language in case.languages]
        # The fast host driver has no queue to fill, but a user's code may keep one of its own.
        may_queue = case.from_user or self.setup.driver not in ("fast", "program")
        if case.small_batch and may_queue and case.arm() in arms and self.stock_flags is None:
            arms.append(case.arm()._replace(variant="small_batches"))
        return arms

    def least_seconds(self) -> float:
        """How long --min-time makes the rounds."""
        effort = self.effort
        schedule = self.schedule()
        slices = sum(len(g.arms) * (effort.warmups + schedule.visits(g)) for g in schedule.groups)
        return 0 if effort.loops else effort.least_seconds * slices * effort.rounds

    def schedule(self) -> Schedule:
        """Group the arms so that each runs beside its baseline."""
        by_id = {case.id: case for case in self.cases if case.route == BINDINGS}
        families: dict[str, list[CaseInfo]] = {}
        for case in self.cases:
            root = case
            while root.baseline in by_id:
                root = by_id[root.baseline]
            families.setdefault(root.id, []).append(case)
        groups = [
            Group(
                tuple(dict.fromkeys(arm for case in family for arm in self._arms(case))),
                any(case.slow for case in family),
            )
            for family in families.values()
        ]
        return Schedule(groups, replace(self.effort, most_loops=_MOST_LOOPS))
