"""One round of a diff: a worker for each side, taking turns slice by slice."""

import math
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache
from itertools import product

from cuda_overhead.analysis.estimate import quiet_cost
from cuda_overhead.measure.process import CaseFailure, Worker
from cuda_overhead.measure.rounds import net_seconds
from cuda_overhead.protocol import EMPTY_BATCHES, EMPTY_LOOP, Arm, CaseInfo, Side, Slice, Timing
from cuda_overhead.releases.environments import blaming
from cuda_overhead.releases.pair import Pair

# Nanoseconds per iteration, by side of the diff (0 or 1) and by language.
Times = dict[tuple[int, Side], list[float]]
_CONTROL_VISITS = 6
_FAR_APART = 4  # more than the states of a noisy machine differ by


class _StartAgain(Exception):
    """A case failed, and may have spoiled its worker."""


def turns(case: CaseInfo, first: int, heavy_twin: bool) -> Iterator[tuple[int, Side, bool]]:
    """Who runs next, in which language, and whether it counts. ABBA cancels a steady drift.

    A heavy twin gets a slice for each of Python's, so that both meet one state of the machine.
    """
    a, b = first, 1 - first
    sides: tuple[Side, ...] = ("python", "cpp") if heavy_twin else ("python",)
    yield from ((who, side, False) for side in sides for who in (a, b))
    for block in [(a, b)] if case.slow else [(a, b, b, a), (b, a, a, b)] * 3:
        yield from ((who, side, True) for side in sides for who in block)
    if case.twin and not heavy_twin:
        yield from ((who, "cpp", True) for who in (a, b))


def slice_for(case: CaseInfo, side: Side, own: int, other: int) -> Slice:
    """A side's slice, from the loop count that each side would choose alone.

    A slice starts on caches that the other worker has used, so its length and lead affect its time
    per iteration. Both sides therefore run the same one, unless that would cut one side's very
    short. It is shorter than a run's, to keep the two sides close in time.
    """
    step = case.batch or 1
    count = own if own > _FAR_APART * other else min(own, other)
    loops = step * max(1, count // step // 4)
    return Slice(case.id, side, loops, 0 if case.slow else math.ceil(loops / 8))


def time_round(pair: Pair, cases: Sequence[CaseInfo], number: int) -> dict[str, Times]:
    while True:
        comparable = {case.id for case in pair.comparable()}
        try:
            return _attempt(pair, [case for case in cases if case.id in comparable], number)
        except _StartAgain:
            continue


def _attempt(pair: Pair, cases: list[CaseInfo], number: int) -> dict[str, Times]:
    @contextmanager
    def watching(who: int) -> Iterator[None]:
        with blaming(pair.environments[who]):
            try:
                yield
            except CaseFailure as failure:
                pair.samplers[who].lose(failure)
                raise _StartAgain from None

    order = (number % 2, 1 - number % 2)
    # The CPUs of a shared machine are fast and slow at different times, so both use the same one.
    cpus = sorted(pair.environments[0].launch.affinity or os.sched_getaffinity(0))
    timed: list[tuple[int, Slice, Timing]] = []
    with ExitStack() as stack:
        workers = {who: stack.enter_context(Worker(pair.environments[who].launch)) for who in order}
        for who, worker in workers.items():
            worker.send("open", setup=asdict(pair.samplers[who].setup))
        for who, worker in workers.items():
            with watching(who):
                worker.receive()
                worker.request("call", function="cuda_overhead.worker.placement:copy_code")
            worker.pin({cpus[number // 2 % len(cpus)]})
        for who, request, counts in _plan(pair, cases, number):
            with watching(who):
                timing = Timing(*workers[who].request("time", slices=[request])[0])
            if counts:
                timed.append((who, request, timing))
        for who, worker in workers.items():
            with watching(who):
                worker.request("close")
    return net_times(timed)


def _plan(pair: Pair, cases: list[CaseInfo], number: int) -> Iterator[tuple[int, Slice, bool]]:
    """The controls are spread over the round, since a batch's cost follows the machine's state."""
    shuffler = random.Random(number)
    visits = [*cases, *[None] * _CONTROL_VISITS]
    for case in shuffler.sample(visits, len(visits)):
        if case:
            for who, side, counts in turns(case, number % 2, pair.has_heavy_twin(case)):
                own, other = (pair.samplers[n].loops[Arm(case.id, side)] for n in (who, 1 - who))
                yield who, slice_for(case, side, own, other), counts
            continue
        for who, sampler in enumerate(pair.samplers):
            for side, name in product(sampler.sides, (EMPTY_LOOP, EMPTY_BATCHES)):
                loops = max(1, sampler.loops[Arm(name, side)] // 4)
                yield who, Slice(name, side, loops, loops // 8), True


def net_times(timed: Sequence[tuple[int, Slice, Timing]]) -> dict[str, Times]:
    """Take off each slice what a batch cost in the same worker."""

    @cache
    def control(name: str, who: int, side: Side) -> float:
        own = (t.elapsed_ns / s.loops for w, s, t in timed if (w, *s[:2]) == (who, name, side))
        return quiet_cost(list(own))

    found: dict[str, Times] = defaultdict(lambda: defaultdict(list))
    for who, (name, side, loops, _), timing in timed:
        if name not in (EMPTY_LOOP, EMPTY_BATCHES):
            cost = max(0.0, control(EMPTY_BATCHES, who, side) - control(EMPTY_LOOP, who, side))
            seconds = net_seconds(timing.elapsed_ns, timing.batches, cost, loops)
            found[name][who, side].append(seconds * 1e9)
    return found
