"""The order of slices in a round."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cuda_overhead.protocol import Arm, Slice


@dataclass(frozen=True)
class Effort:
    """How much is measured. Counts never depend on timings, so separate runs get equal ones."""

    rounds: int = 20
    values: int = 10  # slices of each arm in a round
    slow_values: int = 2  # the same for a slow case
    warmups: int = 1
    loops: int = 0  # iterations in a slice; 0 calibrates
    least_seconds: float = 0  # of a calibrated slice; 0 takes the usual length

    def visits(self, slow: bool) -> int:
        return min(self.slow_values, self.values) if slow else self.values


PRESETS = {
    None: Effort(),
    "fast": Effort(rounds=8, values=5, slow_values=1),
    "rigorous": Effort(rounds=40),
    "debug-single-value": Effort(rounds=1, values=1, slow_values=1, warmups=0, loops=1),
}


class Group(NamedTuple):
    """Arms that are compared. They run next to each other, to share the machine's state."""

    arms: tuple[Arm, ...]
    slow: bool = False


class Step(NamedTuple):
    slice: Slice
    warmup: bool


def plan_round(
    groups: Sequence[Group], loops: Mapping[Arm, int], effort: Effort, number: int
) -> list[Step]:
    """Warm every arm, then visit the groups several times, each time in a new order."""
    shuffler = random.Random(number)
    visits: list[list[Group]] = [[] for _ in range(effort.values)]
    for group in groups:
        for visit in shuffler.sample(visits, effort.visits(group.slow)):
            visit.append(group)

    steps = []
    for index, visit in enumerate([list(groups)] * effort.warmups + visits):
        for group in shuffler.sample(visit, len(visit)):
            for arm in shuffler.sample(group.arms, len(group.arms)):
                lead = loops[arm] // 16 if effort.warmups else 0
                steps.append(Step(Slice(*arm, loops[arm], lead), index < effort.warmups))
    return steps
