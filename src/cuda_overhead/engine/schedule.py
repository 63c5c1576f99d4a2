"""The order of slices in a round, and when the rounds end."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from cuda_overhead.model import ArmId, Form, Progress, Slice

_FAR_APART = 4  # more than the states of a noisy machine differ by
_MOST_ROUNDS = 120
_ROUNDS_BETWEEN_LOOKS = 4  # each environment goes first on each of two CPUs
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Effort:
    """How much is measured. Counts never depend on timings, so separate runs get equal ones."""

    rounds: int = 20
    values: int = 10  # visits to each group in a round
    slow_values: int = 2  # the same for a slow case
    warmups: int = 1
    loops: int = 0  # iterations in a slice; 0 calibrates
    # Short enough that many slices fall wholly inside a quiet moment of a shared machine.
    slice_ns: float = 1e6
    least_seconds: float = 0  # of a calibrated slice, in place of that
    shuffled: bool = True


# For an instrument that the machine's noise does not reach.
ONCE = Effort(rounds=1, values=1, warmups=0, shuffled=False)


class Group(NamedTuple):
    """Arms that are compared. They run next to each other, to share the machine's state."""

    arms: tuple[ArmId, ...]
    slow: bool = False
    seldom: bool = False  # it matters little, and is visited no more often than a slow one


@dataclass(frozen=True)
class Schedule:
    groups: Sequence[Group]
    effort: Effort
    environments: Sequence[str] = ("",)  # every arm runs in each

    def arms(self) -> list[ArmId]:
        return [
            arm._replace(environment=name)
            for name in self.environments
            for group in self.groups
            for arm in group.arms
        ]

    def keeping(self, is_kept: Callable[[ArmId], bool]) -> "Schedule":
        groups = [group._replace(arms=tuple(filter(is_kept, group.arms))) for group in self.groups]
        return replace(self, groups=[group for group in groups if group.arms])

    def visits(self, group: Group) -> int:
        effort = self.effort
        return (
            min(effort.slow_values, effort.values) if group.slow or group.seldom else effort.values
        )

    def round(self, number: int, loops: Mapping[ArmId, int]) -> list[Slice]:
        """Warm every arm, then visit the groups several times, each time in a new order."""
        shuffler, warmups = random.Random(number), self.effort.warmups

        def mixed(items: Sequence[_Item]) -> Sequence[_Item]:
            return shuffler.sample(items, len(items)) if self.effort.shuffled else items

        passes: list[list[Group]] = [[] for _ in range(self.effort.values)]
        for group in self.groups:
            for chosen in shuffler.sample(passes, self.visits(group)):
                chosen.append(group)
        slices, seen = [], Counter[Group]()
        for index, groups in enumerate([list(self.groups)] * warmups + passes):
            for group in mixed(groups):
                seen[group] += 1
                turns = list(self.environments)[:: 1 if (number + seen[group]) % 2 else -1]
                if len(turns) > 1 and index >= warmups and not (group.slow or group.seldom):
                    turns += turns[::-1]  # ABBA cancels a steady drift
                slices += [
                    self._slice(arm._replace(environment=name), group, loops, index < warmups)
                    for arm in mixed(group.arms)
                    for name in turns
                ]
        return slices

    def _slice(self, arm: ArmId, group: Group, loops: Mapping[ArmId, int], warmup: bool) -> Slice:
        """A slice that starts on caches which another worker has used needs a longer lead, and its
        length affects its time per iteration. So all environments run the same one, unless that
        would cut one's very short."""
        if len(self.environments) == 1:
            return Slice(arm, loops[arm], loops[arm] // 16 if self.effort.warmups else 0, warmup)
        least = min(loops[arm._replace(environment=name)] for name in self.environments)
        count = loops[arm] if loops[arm] > _FAR_APART * least else least
        return Slice(arm, count, 0 if group.slow else math.ceil(count / 8), warmup)


@dataclass(frozen=True)
class StopRule:
    """After the rounds that every case gets, those that are undecided get more."""

    undecided: Callable[[], Collection[Form]] = frozenset
    budget_seconds: float = 0
    clock: Callable[[], float] = time.monotonic

    def rounds(self, least: int, progress: Progress) -> Iterator[Collection[Form] | None]:
        """The cases of each next round. None stands for all."""
        deadline, number, before = self.clock() + self.budget_seconds, least, math.inf
        progress.begin(least, "round")
        for _ in range(least):
            yield None
            progress.advance()
        while (left := self.undecided()) and self.clock() < deadline and number < _MOST_ROUNDS:
            if len(left) < before:
                seconds = deadline - self.clock()
                progress.say(f"round {number}: {len(left)} undecided, {seconds:.0f} s left at most")
            yield from [left] * _ROUNDS_BETWEEN_LOOKS
            number, before = number + _ROUNDS_BETWEEN_LOOKS, len(left)
