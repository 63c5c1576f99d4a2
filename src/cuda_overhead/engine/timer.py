"""The sampler for the clock: it calibrates, adds the controls, and corrects values by them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from cuda_overhead.engine.client import Worker
from cuda_overhead.engine.pool import WorkerPool, Workers
from cuda_overhead.engine.sampler import Sampler
from cuda_overhead.engine.schedule import Group, Schedule
from cuda_overhead.engine.values import as_round
from cuda_overhead.model import (
    ARITHMETIC,
    EMPTY_BATCHES,
    EMPTY_LOOP,
    QUIET_QUANTILE,
    REFERENCE,
    ArmId,
    Form,
    Language,
    Progress,
    Round,
    Sample,
    Series,
    Slice,
    Timing,
)
from cuda_overhead.protocol import Calibrate, Measure
from cuda_overhead.stats.estimate import quiet_cost, quiet_quantile
from cuda_overhead.stats.pauses import Search
from cuda_overhead.worker.instruments.clock import Clock
from cuda_overhead.worker.instruments.watch import Watch

_ROUNDS_TO_SETTLE = 6


class Timer(Sampler[Timing]):
    def __init__(
        self,
        pool: WorkerPool,
        schedule: Schedule,
        after_round: Callable[[Workers], None] = lambda _: None,
        watched: Collection[ArmId] = (),
    ) -> None:
        """The arms in `watched` also run for long enough to show a rare pause."""
        super().__init__(pool, schedule, Clock(), {})
        self.languages = sorted({arm.language for arm in schedule.arms()})
        self._after_round = after_round
        self._watched = () if schedule.effort.loops == 1 else watched

    def _with_controls(self, schedule: Schedule) -> Schedule:
        empty = [
            Group(tuple(arm._replace(language=language) for arm in (EMPTY_LOOP, EMPTY_BATCHES)))
            for language in self.languages
        ]
        groups = [*empty, Group((ARITHMETIC,)), *schedule.groups]
        return replace(schedule, groups=groups, reference=REFERENCE)

    def _watches(self, schedule: Schedule) -> list[ArmId]:
        kept = schedule.keeping(lambda arm: arm in self._watched)
        return [arm._replace(variant="watch") for arm in kept.arms()]

    def calibrate(self) -> None:
        """Compile the kernels, find the cases that cannot run, and choose each loop count."""
        effort = self.schedule.effort

        def choose(worker: Worker, arm: ArmId) -> int:
            if arm.variant in ("control", "watch"):  # the counts that users give are for values
                slice_ns = effort.slice_ns / (2 if arm.form == REFERENCE.form else 1)
                return worker.request(Calibrate(arm, 0, slice_ns, 0))
            least_ns = effort.least_seconds * 1e9
            return worker.request(Calibrate(arm, effort.loops, effort.slice_ns, least_ns))

        references = [REFERENCE._replace(environment=name) for name in self.schedule.environments]
        arms = [
            *self._with_controls(self.schedule).arms(),
            *references,
            *self._watches(self.schedule),
        ]
        self.loops = self.pool.each(arms, choose)
        for arm in self.loops:  # slices of one length hold the same pauses, so only batches differ
            if arm.variant == "small_batches":
                self.loops[arm] = self.loops[arm._replace(variant="usual")]

    def _round(self, number: int, chosen: Collection[Form] | None) -> list[Sample[Timing]]:
        """Times are compared within a process, so a failure starts the round again."""
        if len(self.finished) == _ROUNDS_TO_SETTLE and len(self.schedule.environments) > 1:
            self._stop_watching_the_steady()

        def work(workers: Workers) -> list[Sample[Timing]]:
            live, samples = self.live(chosen), []
            slices = self._with_controls(live).round(number, self.loops)
            for name, turn in groupby(slices, lambda piece: piece.arm.environment):
                taken = workers[name].request(Measure(self._instrument, list(turn), number))
                samples += taken
            for arm in self._watches(live)[:: 1 if number % 2 else -1]:
                reference = self.loops[REFERENCE._replace(environment=arm.environment)]
                request = Measure(
                    Watch(live.effort.watch_ns, reference), [Slice(arm, self.loops[arm])]
                )
                (whole,) = workers[arm.environment].request(request)
                samples += [replace(sample, round=number) for sample in whole.value]
            self._after_round(workers)
            return samples

        return self.pool.run(work)

    def _stop_watching_the_steady(self) -> None:
        """A watch is most of a diff's time. A case that pauses does so in nearly every round."""
        series = self.series() if self._watched else {}
        self._watched = {
            arm._replace(environment="")
            for arm, own in series.items()
            if arm._replace(environment="") in self._watched and not Search(own, 0).is_steady()
        }

    def _tell(self, progress: Progress) -> None:
        if ARITHMETIC in self.finished[-1]:
            progress.detail(
                f"reference workload: {quiet_cost(self.control_values(ARITHMETIC, -1)):.0f} ns"
            )

    def control_values(self, arm: ArmId, number: int | None = None) -> list[float]:
        """A control's nanoseconds per iteration, slice by slice, in one round or in all."""
        rounds = self.finished if number is None else [self.finished[number]]
        return [s.value.elapsed_ns / s.loops for arms in rounds for s in arms[arm] if not s.warmup]

    def quantile(self) -> float:
        arms = (REFERENCE._replace(environment=name) for name in self.schedule.environments)
        return quiet_quantile([ns for arm in arms for ns in self.control_values(arm)])

    def batch_cost(
        self, language: Language, environment: str = "", number: int | None = None
    ) -> float:
        """What starting and stopping a batch adds to the clock, in nanoseconds."""
        batched, plain = (
            self.control_values(arm._replace(language=language, environment=environment), number)
            for arm in (EMPTY_BATCHES, EMPTY_LOOP)
        )
        quantile = self.quantile() if number is None else QUIET_QUANTILE
        return max(0.0, quiet_cost(batched, quantile) - quiet_cost(plain, quantile))

    def series(self) -> dict[ArmId, Series]:
        """Each surviving arm's seconds per iteration, less the cost of its batches.

        Several environments are compared slice by slice, so there each worker has its own cost.
        """
        batch_cost, per_worker = cache(self.batch_cost), len(self.schedule.environments) > 1

        def rounds(arm: ArmId) -> Iterator[Round]:
            for number, arms in enumerate(self.finished):
                if arm in arms:
                    watch = (
                        arms.get(arm._replace(variant="watch"), [])
                        if arm.variant == "usual"
                        else []
                    )
                    references = arms[REFERENCE._replace(environment=arm.environment)]
                    cost = batch_cost(arm.language, arm.environment, number if per_worker else None)
                    yield as_round(arms[arm], watch, references, cost)

        if not self.finished:
            return {}
        quantile = self.quantile()
        return {arm: Series(tuple(rounds(arm)), quantile=quantile) for arm in self.live().arms()}
