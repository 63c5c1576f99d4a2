"""The sampler for the clock: it calibrates, adds the controls, and corrects values by them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from cuda_overhead.bench.engine.client import Worker
from cuda_overhead.bench.engine.pool import WorkerPool, Workers
from cuda_overhead.bench.engine.sampler import Sampler
from cuda_overhead.bench.engine.schedule import Group, Schedule, StopRule
from cuda_overhead.bench.engine.values import as_round
from cuda_overhead.bench.engine.watcher import WATCH_REFERENCE, Watcher
from cuda_overhead.bench.model import (
    EMPTY_BATCHES,
    EMPTY_LOOP,
    REFERENCE,
    ArmId,
    Form,
    Language,
    Sample,
    Timing,
)
from cuda_overhead.bench.protocol import Calibrate, Measure
from cuda_overhead.bench.worker.instruments.clock import Clock
from cuda_overhead.stats.constants import QUIET_QUANTILE
from cuda_overhead.stats.estimate import quiet_cost, quiet_quantile
from cuda_overhead.stats.series import Round, Series
from cuda_overhead.support.progress import SILENT, Progress

_FIXED_ROUNDS = StopRule()


class Timer(Sampler[Timing]):
    """Times a schedule's arms. `Watcher` says what becomes of those `watched` and `glanced`."""

    def __init__(
        self,
        pool: WorkerPool,
        schedule: Schedule,
        after_round: Callable[[Workers], None] = lambda _: None,
        watched: Collection[ArmId] = (),
        glanced: Collection[ArmId] = (),
    ) -> None:
        super().__init__(pool, schedule, Clock(), {})
        self.languages = sorted({arm.language for arm in schedule.arms()})
        self._after_round = after_round
        self._watcher = Watcher(self, self._series, self.quantile, watched, glanced)

    def _with_controls(self, schedule: Schedule) -> Schedule:
        empty = [
            Group(tuple(arm._replace(language=language) for arm in (EMPTY_LOOP, EMPTY_BATCHES)))
            for language in self.languages
        ]
        groups = [*empty, *schedule.groups]
        return replace(schedule, groups=groups, reference=REFERENCE)

    def calibrate(self) -> None:
        """Compile the kernels, find the cases that cannot run, and choose each loop count."""
        effort = self.schedule.effort
        is_given = effort.loops or effort.least_seconds
        answers: dict[Calibrate, int] = {}  # by default, a watch asks what its case did

        def choose(worker: Worker, arm: ArmId) -> int:
            if arm.variant in ("control", "watch"):  # the counts that users give are for values
                slice_ns = effort.slice_ns / (2 if arm.form == REFERENCE.form else 1)
                own = arm._replace(variant="usual") if arm.variant == "watch" else arm
                request = Calibrate(own, 0, slice_ns, 0)
            else:
                request = Calibrate(arm, effort.loops, effort.slice_ns, effort.least_seconds * 1e9)
            if request not in answers:
                answers[request] = worker.request(request)
            is_limited = arm.variant == "usual" and not is_given
            return min(answers[request], effort.most_loops) if is_limited else answers[request]

        references = [REFERENCE._replace(environment=name) for name in self.schedule.environments]
        cases = self._watcher.cases
        watchable = self.schedule.keeping(lambda arm: arm.case in cases and arm.variant == "usual")
        arms = [
            *self._with_controls(self.schedule).arms(),
            *references,
            *(arm._replace(variant="watch") for arm in watchable.arms()),
        ]
        self.loops = self.pool.each(arms, choose)
        for arm in self.loops:  # slices of one length hold the same pauses, so only batches differ
            if arm.variant == "small_batches":
                self.loops[arm] = self.loops[arm._replace(variant="usual")]

    def run(self, progress: Progress = SILENT, stop: StopRule = _FIXED_ROUNDS) -> None:
        super().run(progress, stop)
        self.search_for_pauses(progress)

    def search_for_pauses(self, progress: Progress) -> None:
        """Take the watches that the rounds so far still lack."""
        self._watcher.complete(progress)

    def _round(self, number: int, chosen: Collection[Form] | None) -> list[Sample[Timing]]:
        """Run one round. Times are compared within a process, so a failure starts it again."""

        def work(workers: Workers) -> list[Sample[Timing]]:
            live = self.live(chosen)
            samples: list[Sample[Timing]] = []
            slices = self._with_controls(live).round(number, self.loops)
            for name, turn in groupby(slices, lambda piece: piece.arm.environment):
                taken = workers[name].request(Measure(self._instrument, list(turn), number))
                samples += taken
            samples += self._watcher.watch_in_round(workers, live, samples, number)
            self._after_round(workers)
            return samples

        return self.pool.run(work)

    def _finish_round(self, progress: Progress) -> None:
        self._watcher.note_last_round()
        if REFERENCE in self.finished[-1]:
            progress.detail(f"reference: {quiet_cost(self.control_values(REFERENCE, -1)):.0f} ns")

    def control_values(self, arm: ArmId, number: int | None = None) -> list[float]:
        """A control's nanoseconds per iteration, slice by slice, in one round or in all."""
        rounds = self.finished if number is None else [self.finished[number]]
        return [s.value.elapsed_ns / s.loops for arms in rounds for s in arms[arm] if not s.warmup]

    def quantile(self) -> float:
        """The quantile of each arm's slices that is its quiet cost in this run."""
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
        arms = self.live().arms()
        return self._series(arms, range(len(self.finished))) if arms and self.finished else {}

    def _series(self, wanted: Iterable[ArmId], numbers: Collection[int]) -> dict[ArmId, Series]:
        batch_cost = cache(self.batch_cost)
        per_worker = len(self.schedule.environments) > 1

        def rounds(arm: ArmId) -> Iterator[Round]:
            for number in numbers:
                arms = self.finished[number]
                if arm not in arms:
                    continue
                references = arms[REFERENCE._replace(environment=arm.environment)]
                watch = arms.get(arm._replace(variant="watch")) if arm.variant == "usual" else None
                if watch:  # it came after all the slices
                    later = arms[WATCH_REFERENCE._replace(environment=arm.environment)]
                    references = references + later
                cost = batch_cost(arm.language, arm.environment, number if per_worker else None)
                yield as_round(arms[arm], watch or [], references, cost)

        quantile = self.quantile()
        return {arm: Series(tuple(rounds(arm)), quantile=quantile) for arm in wanted}
