"""The sampler for the clock: it calibrates, adds the controls, and corrects values by them."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from cuda_overhead.bench.engine.client import Worker
from cuda_overhead.bench.engine.glance import glance
from cuda_overhead.bench.engine.pool import WorkerPool, Workers
from cuda_overhead.bench.engine.sampler import Sampler
from cuda_overhead.bench.engine.schedule import Group, Schedule
from cuda_overhead.bench.engine.values import as_round
from cuda_overhead.bench.engine.watchlist import Watchlist
from cuda_overhead.bench.model import (
    EMPTY_BATCHES,
    EMPTY_LOOP,
    REFERENCE,
    ArmId,
    Form,
    Language,
    Sample,
    Slice,
    Timing,
)
from cuda_overhead.bench.protocol import Calibrate, Measure
from cuda_overhead.bench.worker.instruments.clock import Clock
from cuda_overhead.bench.worker.instruments.watch import Watch
from cuda_overhead.stats.estimate import quiet_cost, quiet_quantile
from cuda_overhead.stats.pauses import LEAST_ROUNDS_SEEN
from cuda_overhead.stats.series import QUIET_QUANTILE, Round, Series
from cuda_overhead.support.progress import Progress

_WATCHES_IN_A_DIFF = 6  # of a steady case. They are most of its time


class Timer(Sampler[Timing]):
    def __init__(
        self,
        pool: WorkerPool,
        schedule: Schedule,
        after_round: Callable[[Workers], None] = lambda _: None,
        watched: Collection[ArmId] = (),
        glanced: Collection[ArmId] = (),
    ) -> None:
        """The arms in `watched` also run for long enough to show a rare pause, in every round.

        Those in `glanced` do so once, after the first round, and again only if they show a pause.
        """
        super().__init__(pool, schedule, Clock(), {})
        self.languages = sorted({arm.language for arm in schedule.arms()})
        self._after_round = after_round
        is_diff = len(schedule.environments) > 1
        least = dict.fromkeys(watched, _WATCHES_IN_A_DIFF if is_diff else math.inf)
        is_smoke = schedule.effort.loops == 1
        self._watchlist = Watchlist({} if is_smoke else least, not is_diff)
        self._glanced = () if is_smoke or schedule.effort.rounds <= LEAST_ROUNDS_SEEN else glanced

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
        cases = {arm.case for arm in (*self._watchlist.due(), *self._glanced)}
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

    def _round(self, number: int, chosen: Collection[Form] | None) -> list[Sample[Timing]]:
        """Times are compared within a process, so a failure starts the round again."""
        if number:
            self._note_watches(number - 1)
        if number == 1 and self._glanced:
            for name in self.schedule.environments:
                self._watchlist.add(self._glance(name))
        due = self._watchlist.due()

        def work(workers: Workers) -> list[Sample[Timing]]:
            live, samples = self.live(chosen), []
            slices = self._with_controls(live).round(number, self.loops)
            for name, turn in groupby(slices, lambda piece: piece.arm.environment):
                taken = workers[name].request(Measure(self._instrument, list(turn), number))
                samples += taken
            for arm in live.keeping(due.__contains__).arms()[:: 1 if number % 2 else -1]:
                own = [*self._earlier(arm), *(s for s in samples if s.arm == arm)]
                watch = self._watch(arm.environment, own)
                (whole,) = workers[arm.environment].request(Measure(watch, [self._slice(arm)]))
                samples += [replace(sample, round=number) for sample in whole.value]
            self._after_round(workers)
            return samples

        return self.pool.run(work)

    def _earlier(self, arm: ArmId) -> list[Sample[Timing]]:
        """Its slices so far. One round of a few cases may fall wholly in the slow state."""
        own = arm, arm._replace(variant="watch")
        return [sample for arms in self.finished for each in own for sample in arms.get(each, ())]

    def _watch(self, environment: str, known: Iterable[Sample[Timing]]) -> Watch:
        """A watch for the arms of some slices, which show how fast each can run."""
        quickest: dict[ArmId, float] = {}
        for sample in known:
            arm = sample.arm._replace(variant="watch")
            ns = (sample.value.elapsed_ns + sample.value.drain_ns) / sample.loops
            quickest[arm] = min(ns, quickest.get(arm, ns))
        reference_loops = self.loops[REFERENCE._replace(environment=environment)]
        return Watch(self.schedule.effort.watch_ns, quickest, reference_loops)

    def _slice(self, arm: ArmId) -> Slice:
        return Slice(watched := arm._replace(variant="watch"), self.loops[watched])

    def _glance(self, environment: str) -> list[ArmId]:
        def work(workers: Workers) -> list[ArmId]:
            live = self.live().keeping(self._glanced.__contains__)
            arms = [arm for arm in live.arms() if arm.environment == environment]
            watch = self._watch(environment, (s for arm in arms for s in self._earlier(arm)))
            slices = list(map(self._slice, arms))
            return glance(list(workers.values()), watch, slices, self._series(arms, [0]))

        suspects = self.pool.side_by_side(environment, self.schedule.effort.glancing_workers, work)
        return [arm._replace(environment="") for arm in suspects]

    def _note_watches(self, number: int) -> None:
        arms = [a._replace(variant="usual") for a in self.finished[number] if a.variant == "watch"]
        if arms:
            self._watchlist.note(self._series(arms, [number]))

    def _tell(self, progress: Progress) -> None:
        if REFERENCE in self.finished[-1]:
            progress.detail(
                f"reference: {quiet_cost(self.control_values(REFERENCE, -1)):.0f} ns"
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
        return self._series(self.live().arms(), range(len(self.finished))) if self.finished else {}

    def _series(self, wanted: Iterable[ArmId], numbers: Collection[int]) -> dict[ArmId, Series]:
        batch_cost, per_worker = cache(self.batch_cost), len(self.schedule.environments) > 1

        def rounds(arm: ArmId) -> Iterator[Round]:
            for number in numbers:
                if arm in (arms := self.finished[number]):
                    watch = (
                        arms.get(arm._replace(variant="watch"), [])
                        if arm.variant == "usual"
                        else []
                    )
                    references = arms[REFERENCE._replace(environment=arm.environment)]
                    cost = batch_cost(arm.language, arm.environment, number if per_worker else None)
                    yield as_round(arms[arm], watch, references, cost)

        quantile = self.quantile()
        return {arm: Series(tuple(rounds(arm)), quantile=quantile) for arm in wanted}
