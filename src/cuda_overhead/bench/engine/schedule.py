"""The order of slices in a round, and when the rounds end."""

import math
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple, TypeVar

from cuda_overhead.bench.model import ArmId, Form, Slice
from cuda_overhead.support.progress import Progress

_FAR_APART = 4  # more than the states of a noisy machine differ by
_MOST_ROUNDS = 120
_BLOCK = 4  # of rounds, in which each environment goes first on each of two CPUs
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
    slice_ns: float = 200_000
    least_seconds: float = 0  # of a calibrated slice, in place of that
    most_loops: int = sys.maxsize  # in a case's slice, unless `loops` or `least_seconds` is given
    watch_ns: float = 60e6  # how long a round watches a case for pauses, less the pauses
    glancing_workers: int = 1  # how many share the glances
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
    reference: ArmId | None = None  # a slice of it goes before each visit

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
        shuffler = random.Random(number)
        warmups = self.effort.warmups
        slices: list[Slice] = []
        seen = Counter[Group]()

        def mixed(items: Sequence[_Item]) -> Sequence[_Item]:
            return shuffler.sample(items, len(items)) if self.effort.shuffled else items

        @cache  # one object for equal slices is also sent to a worker only once
        def piece(arm: ArmId, environment: str, slow: bool, warmup: bool) -> Slice:
            arm = arm._replace(environment=environment)
            count, lead = self._size(arm, loops)
            return Slice(arm, count, 0 if slow and count == 1 else lead, warmup)

        def visit(group: Group, warmup: bool) -> None:
            seen[group] += 1
            turns = list(self.environments)[:: 1 if (number + seen[group]) % 2 else -1]

            if len(turns) > 1 and not (warmup or group.slow or group.seldom):
                turns += turns[::-1]  # ABBA cancels a steady drift
            steps = list(product(mixed(group.arms), turns))
            if self.reference:  # before each environment's first slice
                for place, name in enumerate(dict.fromkeys(turns)):
                    steps.insert(2 * place, (self.reference, name))
            slices.extend(piece(arm, name, group.slow, warmup) for arm, name in steps)

        passes: list[list[Group]] = [[] for _ in range(self.effort.values)]
        for group in self.groups:
            for chosen in shuffler.sample(passes, self.visits(group)):
                chosen.append(group)
        for index, groups in enumerate([list(self.groups)] * warmups + passes):
            for group in mixed(groups):
                visit(group, index < warmups)
        return slices

    def _size(self, arm: ArmId, loops: Mapping[ArmId, int]) -> tuple[int, int]:
        """A slice's iterations, and its lead.

        A slice's length affects its time per iteration. So all environments run the same one,
        unless that would cut one's very short.
        """
        least = min(loops[arm._replace(environment=name)] for name in self.environments)
        count = loops[arm] if loops[arm] > _FAR_APART * least else least
        return count, math.ceil(count / 8) if self.effort.warmups else 0


def later_looks(least: int) -> list[int]:
    """After how many rounds the undecided are looked at again. Each look costs some confidence."""
    looks = [least]
    while looks[-1] < _MOST_ROUNDS:
        looks.append(min(_MOST_ROUNDS, looks[-1] + _BLOCK * math.ceil(looks[-1] / 2 / _BLOCK)))
    return looks[1:]


@dataclass(frozen=True)
class StopRule:
    """After the rounds that every case gets, those that are undecided get more.

    `undecided` is given the share of the allowed error that its look may spend. The shares add up
    to 1, so the chance that any look's interval is wrong is no more than that of a single one.
    """

    undecided: Callable[[float], Collection[Form]] = lambda _: ()
    budget_seconds: float = 0
    clock: Callable[[], float] = time.monotonic

    def rounds(self, least: int, progress: Progress) -> Iterator[Collection[Form] | None]:
        """The cases of each next round. None stands for all."""
        deadline = self.clock() + self.budget_seconds
        number = least
        progress.begin(least, "round")
        for _ in range(least):
            yield None
            progress.advance()
        looks = later_looks(least) if self.clock() < deadline else []
        left = self.undecided(0.5 if looks else 1)
        for look in looks:
            seconds = deadline - self.clock()
            if not left or seconds <= 0:
                return
            progress.say(f"round {number}: {len(left)} undecided, {seconds:.0f} s left at most")
            while number < look and self.clock() < deadline:
                yield from [left] * _BLOCK
                number += _BLOCK
            left = self.undecided(0.5 / len(looks))
