"""A whole run: from selected cases to one result for each side."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from cuda_overhead.analysis.estimate import noise, quiet_cost
from cuda_overhead.measure.drivers import Choice
from cuda_overhead.measure.isolated import time_isolated
from cuda_overhead.measure.process import CaseFailure, CaseSkipped, Launch, Worker
from cuda_overhead.measure.rounds import Sampler, Spawn
from cuda_overhead.measure.schedule import Effort, Group
from cuda_overhead.protocol import EMPTY_LOOP, REFERENCE, SIDES, Arm, CaseInfo, Setup, Side
from cuda_overhead.results.metadata import machine_metadata
from cuda_overhead.results.model import Metadata, Result, Round, Series, Unmeasured


class Progress(Protocol):
    def begin(self, total: int, unit: str) -> None: ...
    def advance(self) -> None: ...
    def warn(self, message: str) -> None: ...
    def detail(self, message: str) -> None: ...


@dataclass(frozen=True)
class Plan:
    cases: Sequence[CaseInfo]
    driver: Choice
    sides: tuple[Side, ...] = SIDES
    device: int = 0
    effort: Effort = field(default_factory=Effort)
    launch: Launch = field(default_factory=Launch)
    target_ns: float = 1000
    stock_flags: list[str] | None = None  # if given, pyperf times the arms with these flags
    case_files: Sequence[str] = ()

    def arms(self, case: CaseInfo) -> tuple[Arm, ...]:
        return tuple(Arm(case.id, side) for side in self.sides if side == "python" or case.twin)


class Run:
    """A measurement. If it is interrupted, results() gives what was finished."""

    def __init__(self, plan: Plan, progress: Progress, spawn: Spawn | None = None) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.plan = plan
        self.complete = False
        self._progress = progress
        self._isolated: dict[Arm, tuple[Round, ...]] = {}
        self._sampler = Sampler(
            [Group(plan.arms(case), case.slow) for case in plan.cases],
            Setup(plan.driver.build, plan.device, list(plan.case_files)),
            plan.effort,
            spawn or partial(Worker, plan.launch),
            self._report_loss,
        )

    @property
    def failed(self) -> list[CaseFailure]:
        return [loss for loss in self._sampler.lost.values() if not isinstance(loss, CaseSkipped)]

    def measure(self) -> None:
        self._sampler.prepare()
        for key, value in self._sampler.environment.items():
            self._progress.detail(f"{key}: {value}")
        if self.plan.stock_flags is None:
            self._measure_rounds()
        elif self._sampler.groups():
            self._measure_isolated(self.plan.stock_flags)
        self.complete = True

    def _measure_rounds(self) -> None:
        self._progress.begin(self.plan.effort.rounds, "round")
        while self._sampler.groups() and len(self._sampler.finished) < self.plan.effort.rounds:
            self._sampler.run_round()
            self._progress.advance()
            reference = self._sampler.control_values(REFERENCE, "cpp")[-self.plan.effort.values :]
            self._progress.detail(f"reference workload: {quiet_cost(reference):.0f} ns")

    def _measure_isolated(self, flags: list[str]) -> None:
        sampler = self._sampler
        sampler.run_round()  # for the cost of a batch
        batches = {case.id: case.batch for case in self.plan.cases}
        arms = [arm for group in sampler.groups() for arm in group.arms]
        self._progress.begin(len(arms), "benchmark")
        for arm in arms:
            try:
                if arm.case not in sampler.lost:
                    cost = sampler.batch_cost(arm.side)
                    self._isolated[arm] = time_isolated(
                        arm, batches[arm.case], cost, sampler.setup, self.plan.launch, flags
                    )
            except CaseFailure as failure:
                sampler.lose(failure)
            self._progress.advance()

    def _report_loss(self, loss: CaseFailure) -> None:
        if isinstance(loss, CaseSkipped):
            self._progress.detail(f"skipped {loss}")
        else:
            self._progress.warn(f"{loss.case} failed: {loss.reason}")

    def results(self) -> dict[Side, Result]:
        rounds = self._sampler.rounds() if self.plan.stock_flags is None else self._isolated
        shared = self._metadata()
        results = {}
        for side in self.plan.sides:
            result = results[side] = Result({**shared, "side": side, **self._controls(side)})
            for case in self.plan.cases:
                arm = Arm(case.id, side)
                if arm in rounds and case.id not in self._sampler.lost:
                    result.series[case.id] = _series(case, rounds[arm])
                else:
                    result.unmeasured[case.id] = self._why_unmeasured(case, arm)
        return results

    def _why_unmeasured(self, case: CaseInfo, arm: Arm) -> Unmeasured:
        why = Unmeasured("skipped", "the run was interrupted", len(case.calls))
        if loss := self._sampler.lost.get(case.id):
            verdict = "skipped" if isinstance(loss, CaseSkipped) else "failed"
            return replace(why, verdict=verdict, reason=loss.reason)
        if arm not in self.plan.arms(case):
            return replace(why, verdict="no-twin", reason="it has no C++ twin")
        return why

    def _metadata(self) -> Metadata:
        plan = self.plan
        metadata: Metadata = {
            **machine_metadata(),
            **self._sampler.environment,
            "run_id": self.id,
            "method": "interleaved" if plan.stock_flags is None else "isolated",
            "target_ns": plan.target_ns,
            "driver": plan.driver.kind,
            "driver_reason": plan.driver.why,
            "device": plan.device,
        }
        if plan.driver.kind == "host":
            metadata["host_driver_build"] = plan.driver.build
        if plan.launch.affinity:
            metadata["cpu_affinity"] = ",".join(map(str, sorted(plan.launch.affinity)))
        if not self.complete:
            metadata["partial"] = "the run was interrupted"
        elif self.failed:
            metadata["partial"] = "some cases failed"
        return metadata

    def _controls(self, side: Side) -> Metadata:
        if not self._sampler.finished:
            return {}
        reference = self._sampler.control_values(REFERENCE, "cpp")
        return {
            "empty_loop_ns": quiet_cost(self._sampler.control_values(EMPTY_LOOP, side)),
            "batch_cost_ns": self._sampler.batch_cost(side),
            "reference_ns": quiet_cost(reference),
            "reference_noise": noise(reference),
        }


def _series(case: CaseInfo, rounds: tuple[Round, ...]) -> Series:
    return Series(rounds, len(case.calls), case.source_hash, case.batch, case.twin)
