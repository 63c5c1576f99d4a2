"""One round of a diff: a worker for each side, taking turns slice by slice."""

import math
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict

from cuda_overhead.measure.process import CaseFailure, Worker
from cuda_overhead.measure.rounds import net_seconds
from cuda_overhead.protocol import Arm, CaseInfo, Side, Slice, Timing
from cuda_overhead.releases.pair import Pair, blaming

# Nanoseconds per iteration, by side of the diff (0 or 1) and by language.
Times = dict[tuple[int, Side], list[float]]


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


def shared_slice(case: CaseInfo, side: Side, calibrated: Sequence[int]) -> Slice:
    """The slice that both sides run, from the loop counts that each would choose alone.

    A slice starts on caches that the other worker has used, so its length and lead affect its time
    per iteration. It is shorter than a run's, to keep the two sides close in time.
    """
    step = case.batch or 1
    loops = step * max(1, min(calibrated) // step // 4)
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
    costs = [sampler.batch_costs() for sampler in pair.samplers]
    found: dict[str, Times] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        workers = {who: stack.enter_context(Worker(pair.environments[who].launch)) for who in order}
        for who, worker in workers.items():
            worker.send("open", setup=asdict(pair.samplers[who].setup))
        for who, worker in workers.items():
            with watching(who):
                worker.receive()
                worker.request("call", function="cuda_overhead.worker.placement:copy_code")
            worker.pin({cpus[number // 2 % len(cpus)]})
        for case in random.Random(number).sample(cases, len(cases)):
            for who, side, counts in turns(case, order[0], pair.has_heavy_twin(case)):
                calibrated = [sampler.loops[Arm(case.id, side)] for sampler in pair.samplers]
                request = shared_slice(case, side, calibrated)
                with watching(who):
                    timing = Timing(*workers[who].request("time", slices=[request])[0])
                if counts:
                    seconds = net_seconds(
                        timing.elapsed_ns, timing.batches, costs[who][side], request.loops
                    )
                    found[case.id][who, side].append(seconds * 1e9)
        for who, worker in workers.items():
            with watching(who):
                worker.request("close")
    return found
