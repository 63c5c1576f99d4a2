"""Watches: long loops of a case, which show the pauses that its short slices miss."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from cuda_overhead.bench.engine.glance import glance
from cuda_overhead.bench.engine.pool import Workers
from cuda_overhead.bench.engine.sampler import Sampler
from cuda_overhead.bench.engine.schedule import Schedule
from cuda_overhead.bench.engine.watchlist import Watchlist
from cuda_overhead.bench.model import REFERENCE, ArmId, Sample, Slice, Timing
from cuda_overhead.bench.protocol import Measure
from cuda_overhead.bench.worker.instruments.clock import Clock
from cuda_overhead.bench.worker.instruments.watch import Watch
from cuda_overhead.stats.constants import LEAST_PAUSE_ROUNDS
from cuda_overhead.stats.estimate import quiet_cost
from cuda_overhead.stats.series import Series
from cuda_overhead.support.progress import Progress

# The references in watches are kept apart, since they do not show what state the slices met.
WATCH_REFERENCE = REFERENCE._replace(variant="watch")
_WATCHES_IN_A_DIFF = 6  # of a steady case. They are most of its time

Samples = list[Sample[Timing]]
SeriesOf = Callable[[Iterable[ArmId], Collection[int]], dict[ArmId, Series]]


def _wall_ns(sample: Sample[Timing]) -> float:
    """An iteration's time, with its share of the drains."""
    return (sample.value.elapsed_ns + sample.value.drain_ns) / sample.loops


def _watch_of(arm: ArmId) -> ArmId:
    return arm._replace(variant="watch")


class Watcher:
    """Takes a timer's watches.

    An arm in `watched` gets one in every round. An arm in `glanced` gets a glance after the
    rounds, and a watch for each round only if that shows a pause.

    A watch's length is a number of iterations, from the arm's best speed so far. While the machine
    has only been slow, that is too few. So an arm whose first watch turns out to be short gets a
    glance too, and its short watches are taken again if that shows a pause.
    """

    def __init__(
        self,
        timer: Sampler[Timing],
        series_of: SeriesOf,
        quantile: Callable[[], float],
        watched: Collection[ArmId],
        glanced: Collection[ArmId],
    ) -> None:
        self._timer = timer
        self._series_of = series_of
        self._quantile = quantile
        if timer.schedule.effort.loops == 1:  # a smoke test
            watched = glanced = ()
        is_diff = len(timer.schedule.environments) > 1
        least = dict.fromkeys(watched, _WATCHES_IN_A_DIFF if is_diff else math.inf)
        self._watchlist = Watchlist(least, with_twins=not is_diff)
        self._searched = {*watched, *glanced}
        self.cases = {arm.case for arm in self._searched}
        # All of these are nanoseconds an iteration.
        self._best: dict[ArmId, float] = {}
        self._searched_at: dict[ArmId, float] = {}  # what sized the first watch, or the last glance
        self._sized_by: dict[tuple[ArmId, int], float] = {}  # each watch, by its round

    def watch_in_round(
        self, workers: Workers, live: Schedule, slices: Samples, number: int
    ) -> Samples:
        """Watch the arms that are due, in the workers that have just timed a round's slices."""
        self._note_speeds(slices)
        due = self._watchlist.due()
        return self._watch(workers, live.keeping(due.__contains__).arms(), number)

    def note_last_round(self) -> None:
        self._note_watches(len(self._timer.finished) - 1, self.cases)

    def complete(self, progress: Progress) -> None:
        """Search each arm of the last round that has not been searched at its quiet speed."""
        finished = self._timer.finished
        live = self._timer.live().keeping(self._searched.__contains__)
        if len(finished) < LEAST_PAUSE_ROUNDS or not live.groups:
            return
        arms = [arm for arm in live.arms() if arm in finished[-1]]
        quiet = self._quiet_speeds(arms)
        unsearched = [arm for arm in arms if self._searched_at.get(arm, math.inf) > quiet[arm]]
        if not unsearched:
            return
        progress.begin(1, "search for pauses")
        suspects: set[ArmId] = set()
        for environment in live.environments:
            own = [arm for arm in unsearched if arm.environment == environment]
            if own:
                suspects.update(self._glance(environment, own))
        self._watchlist.restart(suspects)
        self._watch_after_rounds({arm.case for arm in suspects})

    def _glance(self, environment: str, arms: Sequence[ArmId]) -> list[ArmId]:
        """Glance at some arms of one environment, and return those that show a pause."""
        timer = self._timer

        def work(workers: Workers) -> list[ArmId]:
            live = [arm for arm in arms if not timer.pool.is_lost(arm.form)]
            watch = self._instrument(environment, live)
            return glance(list(workers.values()), watch, list(map(self._slice, live)), known)

        known = self._series_of(arms, range(len(timer.finished))[-LEAST_PAUSE_ROUNDS:])
        self._searched_at |= {arm: self._best[arm] for arm in arms}
        count = min(timer.schedule.effort.glancing_workers, len(arms))
        suspects = timer.pool.side_by_side(environment, count, work)
        return [arm._replace(environment="") for arm in suspects]

    def _watch_after_rounds(self, cases: Collection[str]) -> None:
        """Give each round a full watch of these cases, for as long as they are due."""
        timer = self._timer
        every = timer.live().keeping(lambda arm: arm.case in cases and arm.variant == "usual")
        quiet = self._quiet_speeds(every.arms())
        for number, finished in enumerate(timer.finished):
            due = every.keeping(self._watchlist.due().__contains__).arms()
            if not due:
                return
            short = [a for a in due if self._sized_by.get((a, number), math.inf) > quiet[a]]
            if short:
                samples = self._watch_in_fresh_workers(short, number)
                for arm in short:
                    finished.pop(_watch_of(arm), None)
                for sample in samples:
                    finished.setdefault(sample.arm, []).append(sample)
            self._note_watches(number, {arm.case for arm in due})

    def _watch_in_fresh_workers(self, arms: Sequence[ArmId], number: int) -> Samples:
        pool = self._timer.pool

        def work(workers: Workers) -> Samples:
            live = [arm for arm in arms if not pool.is_lost(arm.form)]
            for arm in live:  # this warms it
                workers[arm.environment].request(Measure(Clock(), [self._slice(arm)]))
            return self._watch(workers, live, number)

        return pool.run(work)

    def _watch(self, workers: Workers, arms: Sequence[ArmId], number: int) -> Samples:
        """Take one watch of each arm, for a round. The order changes from one round to the next."""
        samples: Samples = []
        for arm in arms if number % 2 else reversed(arms):
            request = Measure(self._instrument(arm.environment, [arm]), [self._slice(arm)])
            (whole,) = workers[arm.environment].request(request)
            self._note_speeds(whole.value)  # the worker lengthens a watch by these too
            self._sized_by[arm, number] = self._best[arm]
            self._searched_at.setdefault(arm, self._best[arm])
            for sample in whole.value:
                samples.append(replace(sample, arm=_watch_of(sample.arm), round=number))
        return samples

    def _instrument(self, environment: str, arms: Sequence[ArmId]) -> Watch:
        best = {_watch_of(arm): self._best[arm] for arm in arms}
        reference_loops = self._timer.loops[REFERENCE._replace(environment=environment)]
        return Watch(self._timer.schedule.effort.watch_ns, best, reference_loops)

    def _slice(self, arm: ArmId) -> Slice:
        return Slice(_watch_of(arm), self._timer.loops[_watch_of(arm)])

    def _note_speeds(self, samples: Samples) -> None:
        for sample in samples:
            arm = sample.arm
            if arm.variant == "watch":
                arm = arm._replace(variant="usual")
            self._best[arm] = min(_wall_ns(sample), self._best.get(arm, math.inf))

    def _quiet_speeds(self, arms: Sequence[ArmId]) -> Mapping[ArmId, float]:
        """Each arm's quiet cost so far, with its drains."""
        quantile = self._quantile()
        speeds = {}
        for arm in arms:
            own = [sample for round_ in self._timer.finished for sample in round_.get(arm, ())]
            speeds[arm] = quiet_cost([_wall_ns(s) for s in own if not s.warmup], quantile)
        return speeds

    def _note_watches(self, number: int, cases: Collection[str]) -> None:
        """Tell the watchlist what a round's watches of these cases show."""
        watches = [arm for arm in self._timer.finished[number] if arm.variant == "watch"]
        arms = [arm._replace(variant="usual") for arm in watches if arm.case in cases]
        if arms:
            self._watchlist.note(self._series_of(arms, [number]))
