"""A simulated machine, with a slow state, stalls and planted pauses."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cuda_overhead.bench.model import REFERENCE, Slice
from cuda_overhead.bench.results.write import to_json
from fakes import FakeWorkers, info, measure

FAST = {"rounds": 8, "values": 5}
OWN = [info("own.x", from_user=True)]


class Machine(FakeWorkers):
    """It is slow for a share of its time, in spells of some milliseconds, and may stall."""

    loops = 800

    def __init__(self, ns=250, pause=None, slow_share=0.5, stalls_a_second=0, seed=0):
        super().__init__(lambda arm, _: 10 if arm.language == "cpp" else ns)
        self.pause = pause or (lambda arm, worker: None)
        self.slow_share, self.stalls_a_second = slow_share, stalls_a_second
        self.random, self.done, self.state = (
            random.Random(seed),
            Counter(),
            1.7 if slow_share == 1 else 1,
        )

    def elapse(self, arm, loops, ns):
        if self.random.random() < ns / 5e6:
            self.state = 1.7 if self.random.random() < self.slow_share else 1
        ns *= self.state * self.random.uniform(1, 1.03)
        ns += 3e6 * (self.random.random() < self.stalls_a_second * ns / 1e9)
        is_own = arm.language == "python" and arm.variant != "control"
        if is_own and (pause := self.pause(arm, self.started)):
            before = self.done[key := (self.started, arm.form, arm.environment)]
            self.done[key] += loops
            ns += pause[0] * ((before + loops) // pause[1] - before // pause[1])
        return round(ns)


class SlowAtFirst(Machine):
    """Its first workers meet only the slow state, and it sizes each watch as a real worker does."""

    def __init__(self, slow_workers, **options):
        super().__init__(slow_share=0, **options)
        self.slow_workers = slow_workers

    def elapse(self, arm, loops, ns):
        return super().elapse(arm, loops, ns * (2 if self.started <= self.slow_workers else 1))

    def _watch(self, watch, piece):
        if piece.arm.language == "cpp":
            return super()._watch(watch, piece)
        reference = Slice(REFERENCE._replace(environment=piece.arm.environment), self.loops)
        quickest = watch.quickest_ns[piece.arm] * piece.loops
        samples, count = [], 0
        while count * quickest < watch.quiet_ns:
            samples += [self._sample(each, 0) for each in (reference, piece)]
            quickest = min(quickest, samples[-1].value.elapsed_ns)
            count += 1
        return replace(samples[1], value=samples)


def save(name, machine, cases=OWN, **metadata):
    for language, result in measure(cases, machine, **FAST)[1].items():
        result.metadata.update(metadata)
        Path(f"{name}-{language}.json").write_bytes(to_json(result))
    return f"{name}-python.json"
