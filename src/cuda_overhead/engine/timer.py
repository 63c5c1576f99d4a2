"""The sampler for the clock: it calibrates, adds the controls, and corrects values by them."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import groupby

from cuda_overhead.engine.client import Worker
from cuda_overhead.engine.pool import WorkerPool, Workers
from cuda_overhead.engine.sampler import Sampler
from cuda_overhead.engine.schedule import Group, Schedule
from cuda_overhead.model import (
    EMPTY_BATCHES,
    EMPTY_LOOP,
    REFERENCE,
    ArmId,
    Form,
    Language,
    Progress,
    Round,
    Sample,
    Series,
    Timing,
)
from cuda_overhead.protocol import Calibrate, Measure
from cuda_overhead.stats.estimate import quiet_cost
from cuda_overhead.worker.instruments.clock import Clock

_LEAST_NS = 0.1


class Timer(Sampler[Timing]):
    def __init__(
        self,
        pool: WorkerPool,
        schedule: Schedule,
        after_round: Callable[[Workers], None] = lambda _: None,
    ) -> None:
        super().__init__(pool, schedule, Clock(), {})
        self.languages = sorted({arm.language for arm in schedule.arms()})
        self._after_round = after_round
        self._epoch_ns = time.time_ns() - time.monotonic_ns()

    def _with_controls(self, schedule: Schedule) -> Schedule:
        empty = [
            Group(tuple(arm._replace(language=language) for arm in (EMPTY_LOOP, EMPTY_BATCHES)))
            for language in self.languages
        ]
        return replace(schedule, groups=[*empty, Group((REFERENCE,)), *schedule.groups])

    def calibrate(self) -> None:
        """Compile the kernels, find the cases that cannot run, and choose each loop count."""
        effort = self.schedule.effort

        def choose(worker: Worker, arm: ArmId) -> int:
            if arm.variant == "control":  # they correct every other value, so are never cut short
                return worker.request(Calibrate(arm, 0, effort.slice_ns, 0))
            least_ns = effort.least_seconds * 1e9
            return worker.request(Calibrate(arm, effort.loops, effort.slice_ns, least_ns))

        self.loops = self.pool.each(self._with_controls(self.schedule).arms(), choose)

    def _round(self, number: int, chosen: Collection[Form] | None) -> list[Sample[Timing]]:
        """Times are compared within a process, so a failure starts the round again."""

        def work(workers: Workers) -> list[Sample[Timing]]:
            slices, samples = self._with_controls(self.live(chosen)).round(number, self.loops), []
            for name, turn in groupby(slices, lambda piece: piece.arm.environment):
                taken = workers[name].request(Measure(self._instrument, list(turn), number))
                samples += taken
            self._after_round(workers)
            return samples

        return self.pool.run(work)

    def _tell(self, progress: Progress) -> None:
        if REFERENCE in self.finished[-1]:
            progress.detail(
                f"reference workload: {quiet_cost(self.control_values(REFERENCE, -1)):.0f} ns"
            )

    def control_values(self, arm: ArmId, number: int | None = None) -> list[float]:
        """A control's nanoseconds per iteration, slice by slice, in one round or in all."""
        rounds = self.finished if number is None else [self.finished[number]]
        return [s.value.elapsed_ns / s.loops for arms in rounds for s in arms[arm] if not s.warmup]

    def batch_cost(
        self, language: Language, environment: str = "", number: int | None = None
    ) -> float:
        """What starting and stopping a batch adds to the clock, in nanoseconds."""
        batched, plain = (
            self.control_values(arm._replace(language=language, environment=environment), number)
            for arm in (EMPTY_BATCHES, EMPTY_LOOP)
        )
        return max(0.0, quiet_cost(batched) - quiet_cost(plain))

    def series(self) -> dict[ArmId, Series]:
        """Each surviving arm's seconds per iteration, less the cost of its batches.

        Several environments are compared slice by slice, so there each worker has its own cost.
        """
        batch_cost, per_worker = cache(self.batch_cost), len(self.schedule.environments) > 1

        def net(samples: list[Sample[Timing]]) -> Round:
            first = samples[0]
            arm, number, loops = first.arm, first.round, first.loops
            cost = batch_cost(arm.language, arm.environment, number if per_worker else None)
            values: tuple[list[float], list[float]] = [], []
            for s in samples:
                values[s.warmup].append(
                    net_seconds(s.value.elapsed_ns, s.value.batches, cost, loops)
                )
            date = datetime.fromtimestamp((self._epoch_ns + first.started_ns) / 1e9)
            return Round(tuple(values[0]), number, loops, tuple(values[1]), date.isoformat(" "))

        return {
            arm: Series(tuple(net(arms[arm]) for arms in self.finished if arm in arms))
            for arm in (self.live().arms() if self.finished else ())
        }


def net_seconds(elapsed_ns: float, batches: int, batch_cost: float, loops: int) -> float:
    """Take off the cost of the batches. pyperf wants a value above 0.

    A lone batch that is shorter than an empty one usually is stays as it was timed. Many such
    batches mean a call too quick to show beside the clock.
    """
    net = elapsed_ns - batches * batch_cost
    if batches > 1:
        return max(net / loops, _LEAST_NS) / 1e9
    return (net if net >= 1 else max(1, elapsed_ns)) / loops / 1e9
