"""Calibrating the arms and timing them in rounds, each in a fresh worker."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Protocol

from cuda_overhead.analysis.estimate import quiet_cost
from cuda_overhead.errors import MeasurementError
from cuda_overhead.measure.process import CaseFailure, CaseSkipped
from cuda_overhead.measure.schedule import Effort, Group, plan_round
from cuda_overhead.naming import SMALL_BATCHES
from cuda_overhead.protocol import (
    EMPTY_BATCHES,
    EMPTY_LOOP,
    REFERENCE,
    Arm,
    Setup,
    Side,
    Timing,
)
from cuda_overhead.results.model import Round, Series


class Requester(Protocol):
    def request(self, name: str, /, **arguments: object) -> Any: ...


class Progress(Protocol):
    def begin(self, total: int, unit: str) -> None: ...
    def advance(self) -> None: ...
    def say(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def detail(self, message: str) -> None: ...


_LEAST_NS = 0.1
Spawn = Callable[[], AbstractContextManager[Requester]]


@dataclass
class RawRound:
    """One arm's slices from one worker."""

    loops: int
    date: str
    warmups: list[Timing] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)


class Sampler:
    """Collects slices. What it holds stays valid if it is interrupted."""

    def __init__(
        self,
        groups: Sequence[Group],
        setup: Setup,
        effort: Effort,
        spawn: Spawn,
        on_failure: Callable[[CaseFailure], None] = lambda _: None,
    ) -> None:
        sides = self.sides = sorted({arm.side for group in groups for arm in group.arms})
        self._controls = [
            *(Group((Arm(EMPTY_LOOP, side), Arm(EMPTY_BATCHES, side))) for side in sides),
            Group((Arm(REFERENCE, "cpp"),)),
        ]
        self._groups = list(groups)
        self._effort = effort
        self._spawn = spawn
        self._on_failure = on_failure
        self.loops: dict[Arm, int] = {}
        self.setup = setup
        self.environment: dict[str, str] = {}
        self.lost: dict[str, CaseFailure] = {}
        self.finished: list[dict[Arm, RawRound]] = []

    def groups(self) -> list[Group]:
        """The groups that can still be measured."""
        kept = [
            group._replace(arms=tuple(arm for arm in group.arms if not self._is_lost(arm)))
            for group in self._groups
        ]
        return [group for group in kept if group.arms]

    def _is_lost(self, arm: Arm) -> bool:
        return arm.case.removesuffix(SMALL_BATCHES) in self.lost

    def prepare(self) -> None:
        """Compile the kernels, find the cases that cannot run, and choose each loop count."""
        self._in_worker(self._calibrate)

    def run_round(self, afterwards: Callable[[Requester], None] = lambda _: None) -> None:
        def work(worker: Requester) -> dict[Arm, RawRound]:
            timed = self._time_round(worker)
            afterwards(worker)
            return timed

        self.finished.append(self._in_worker(work))

    def run_rounds(
        self, progress: Progress, afterwards: Callable[[Requester], None] = lambda _: None
    ) -> None:
        """Run all the rounds, calling `afterwards` with each one's worker."""
        progress.begin(self._effort.rounds, "round")
        while self.groups() and len(self.finished) < self._effort.rounds:
            self.run_round(afterwards)
            progress.advance()
            reference = self.control_values(REFERENCE, "cpp")[-self._effort.values :]
            progress.detail(f"reference workload: {quiet_cost(reference):.0f} ns")

    def lose(self, failure: CaseFailure) -> None:
        if failure.case.startswith("controls."):
            raise MeasurementError(
                f"even an empty loop fails: {failure.reason}. Run `cuda-overhead doctor`."
            )
        self.lost[failure.case] = failure
        self._on_failure(failure)

    def _in_worker(self, work: Callable[[Requester], Any]) -> Any:
        """Do some work. If a case fails, drop it and start again: it may spoil its process."""
        while True:
            try:
                with self._spawn() as worker:
                    self.environment = worker.request("open", setup=asdict(self.setup))
                    result = work(worker)
                    worker.request("close")
                    return result
            except CaseFailure as failure:
                self.lose(failure)

    def _calibrate(self, worker: Requester) -> None:
        for group in [*self._controls, *self.groups()]:
            # The controls correct every other value, so they are never cut short by --loops.
            effort = Effort() if group in self._controls else self._effort
            asked = {"loops": effort.loops, "least_seconds": effort.least_seconds}
            for arm in group.arms:
                if arm in self.loops or self._is_lost(arm):
                    continue
                try:
                    self.loops[arm] = worker.request("calibrate", **arm._asdict(), **asked)
                except CaseSkipped as skip:
                    self.lose(skip)
        self.setup = replace(self.setup, cubins=worker.request("cubins"))

    def _time_round(self, worker: Requester) -> dict[Arm, RawRound]:
        groups = [*self._controls, *self.groups()]
        steps = plan_round(groups, self.loops, self._effort, len(self.finished))
        date = datetime.now().isoformat(" ")
        replies = worker.request("time", slices=[step.slice for step in steps])
        rounds: dict[Arm, RawRound] = {}
        for (request, warmup), reply in zip(steps, replies, strict=True):
            raw = rounds.setdefault(Arm(request.case, request.side), RawRound(request.loops, date))
            (raw.warmups if warmup else raw.timings).append(Timing(*reply))
        return rounds

    def control_values(self, case: str, side: Side) -> list[float]:
        """A control's nanoseconds per iteration, slice by slice."""
        raws = [arms[Arm(case, side)] for arms in self.finished]
        return [timing.elapsed_ns / raw.loops for raw in raws for timing in raw.timings]

    def batch_cost(self, side: Side) -> float:
        """What starting and stopping a batch adds to the clock, in nanoseconds."""
        batched, plain = (self.control_values(case, side) for case in (EMPTY_BATCHES, EMPTY_LOOP))
        return max(0.0, quiet_cost(batched) - quiet_cost(plain))

    def batch_costs(self) -> dict[Side, float]:
        return {side: self.batch_cost(side) for side in self.sides}

    def rounds(self) -> dict[Arm, tuple[Round, ...]]:
        """Each surviving arm's seconds per iteration, less the cost of its batches."""
        arms = [arm for group in self.groups() for arm in group.arms] if self.finished else []
        costs = self.batch_costs() if arms else {}
        rounds = defaultdict(list)
        for number, raws in enumerate(self.finished):
            for arm in arms:
                rounds[arm].append(_to_round(number, raws[arm], costs[arm.side]))
        return {arm: tuple(found) for arm, found in rounds.items()}

    def nanoseconds(self) -> dict[Arm, list[list[float]]]:
        return {arm: Series(rounds).nanoseconds() for arm, rounds in self.rounds().items()}


def net_seconds(elapsed_ns: float, batches: int, batch_cost: float, loops: int) -> float:
    """Take off the cost of the batches. pyperf wants a value above 0.

    A lone batch that is shorter than an empty one usually is stays as it was timed. Many such
    batches mean a call too quick to show beside the clock.
    """
    net = elapsed_ns - batches * batch_cost
    if batches > 1:
        return max(net / loops, _LEAST_NS) / 1e9
    return (net if net >= 1 else max(1, elapsed_ns)) / loops / 1e9


def _to_round(number: int, raw: RawRound, batch_cost: float) -> Round:
    values, warmups = (
        tuple(net_seconds(t.elapsed_ns, t.batches, batch_cost, raw.loops) for t in timings)
        for timings in (raw.timings, raw.warmups)
    )
    return Round(values, number, raw.loops, warmups, raw.date)
