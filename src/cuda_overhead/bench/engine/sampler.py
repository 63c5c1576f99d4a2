"""Taking an instrument's readings, by a schedule, in a pool's workers."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Generic

from cuda_overhead.bench.engine.client import Worker
from cuda_overhead.bench.engine.pool import WorkerPool
from cuda_overhead.bench.engine.schedule import Schedule, StopRule
from cuda_overhead.bench.model import ArmId, Form, Reading, Sample
from cuda_overhead.bench.protocol import Instrument, Measure
from cuda_overhead.support.progress import SILENT, Progress

_FIXED = StopRule()


class Sampler(Generic[Reading]):
    """What it holds stays valid if it is interrupted."""

    def __init__(
        self,
        pool: WorkerPool,
        schedule: Schedule,
        instrument: Instrument[Reading],
        loops: Mapping[ArmId, int],
        inspect: Callable[[Sample[Reading]], None] = lambda _: None,
    ) -> None:
        """`inspect` sees each sample as it comes, and may raise its case's failure."""
        self.pool = pool
        self.schedule = schedule
        self.loops = loops
        self._instrument = instrument
        self._inspect = inspect
        self.finished: list[dict[ArmId, list[Sample[Reading]]]] = []  # by round

    def live(self, chosen: Collection[Form] | None = None) -> Schedule:
        """The schedule of what can still be measured."""
        return self.schedule.keeping(
            lambda arm: not self.pool.is_lost(arm.form) and (chosen is None or arm.form in chosen)
        )

    def run(self, progress: Progress = SILENT, stop: StopRule = _FIXED) -> None:
        for chosen in stop.rounds(self.schedule.effort.rounds, progress):
            if self.schedule.groups and not self.live(chosen).groups:
                return
            by_arm: dict[ArmId, list[Sample[Reading]]] = {}
            for sample in self._round(len(self.finished), chosen):
                by_arm.setdefault(sample.arm, []).append(sample)
            self.finished.append(by_arm)
            self._finish_round(progress)

    def _finish_round(self, progress: Progress) -> None:
        """Act on the round that has just ended."""

    def _round(self, number: int, chosen: Collection[Form] | None) -> Iterable[Sample[Reading]]:
        """Readings that do not depend on their neighbours are kept when a worker is replaced."""
        slices = {piece.arm: piece for piece in self.live(chosen).round(number, self.loops)}

        def take(worker: Worker, arm: ArmId) -> Sample[Reading]:
            (sample,) = worker.request(Measure(self._instrument, [slices[arm]], number))
            self._inspect(sample)
            return sample

        return self.pool.each(slices, take, self._instrument).values()
