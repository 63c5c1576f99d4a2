"""A whole run: from selected cases to one result for each side."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from cuda_overhead.analysis.caveats import batch_growth
from cuda_overhead.analysis.estimate import noise, quiet_cost
from cuda_overhead.measure.isolated import time_isolated
from cuda_overhead.measure.plan import Plan, arm_of
from cuda_overhead.measure.process import CaseFailure, CaseSkipped, Worker
from cuda_overhead.measure.rounds import Progress, Sampler, Spawn
from cuda_overhead.naming import SMALL_BATCHES
from cuda_overhead.protocol import EMPTY_LOOP, REFERENCE, Arm, CaseInfo, Setup, Side
from cuda_overhead.results.metadata import machine_metadata
from cuda_overhead.results.model import Metadata, Result, Round, Series, Unmeasured


class Run:
    """A measurement. If it is interrupted, results() gives what was finished."""

    def __init__(self, plan: Plan, progress: Progress, spawn: Spawn | None = None) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.plan = plan
        self.complete = False
        self._progress = progress
        self._isolated: dict[Arm, tuple[Round, ...]] = {}
        self._sampler = Sampler(
            plan.groups(),
            Setup(plan.driver.build, plan.device, list(plan.case_files)),
            plan.effort,
            spawn or partial(Worker, plan.launch),
            self._report_loss,
        )

    @property
    def failed(self) -> list[CaseFailure]:
        return [loss for loss in self._sampler.lost.values() if not isinstance(loss, CaseSkipped)]

    def measure(self, when_prepared: Callable[[], None] = lambda: None) -> None:
        self._sampler.prepare()
        when_prepared()
        for key, value in self._sampler.environment.items():
            self._progress.detail(f"{key}: {value}")
        if self.plan.stock_flags is None:
            self._sampler.run_rounds(self._progress)
        elif self._sampler.groups():
            self._measure_isolated(self.plan.stock_flags)
        self.complete = True

    def _measure_isolated(self, flags: list[str]) -> None:
        sampler = self._sampler
        sampler.run_round()  # for the cost of a batch
        batches = {arm.case: case.batch for case in self.plan.cases for arm in self.plan.arms(case)}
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
        results = {
            side: Result({**shared, "side": side, **self._controls(side)})
            for side in self.plan.sides
        }
        for case in self.plan.cases:
            for side, result in results.items():
                arm = arm_of(case, side)
                if arm.case in result.series:  # a twin that several routes share
                    continue
                if arm in rounds and arm.case not in self._sampler.lost:
                    result.unmeasured.pop(arm.case, None)
                    result.series[arm.case] = _series(case, arm, rounds, self.plan.doubts)
                else:
                    result.unmeasured[arm.case] = self._why_unmeasured(case, arm)
        return results

    def _why_unmeasured(self, case: CaseInfo, arm: Arm) -> Unmeasured:
        why = Unmeasured("skipped", case.unavailable or "the run was interrupted", len(case.calls))
        if loss := self._sampler.lost.get(arm.case):
            return replace(why, verdict=loss.verdict, reason=loss.reason)
        if arm.side == "cpp" and not case.twin:
            return replace(why, verdict="no-twin", reason="it has no C++ twin")
        return why

    def _metadata(self) -> Metadata:
        plan = self.plan
        metadata: Metadata = {
            **machine_metadata(),
            **self._sampler.environment,
            **plan.facts,
            "run_id": self.id,
            "method": "interleaved" if plan.stock_flags is None else "isolated",
            "target_ns": plan.target_ns,
            "driver": plan.driver.kind,
            "driver_reason": plan.driver.why,
            "device": plan.device,
            **{f"route_{name}": facts for name, facts in plan.routes.items()},
        }
        if plan.driver.kind == "host":
            metadata["host_driver_build"] = plan.driver.build
        if plan.effort.loops == 1:
            smoke = "Each value is a single cold iteration, so these times mean little."
            metadata["warning"] = f"{metadata.get('warning', '')} {smoke}".strip()
        if plan.launch.affinity:
            metadata["cpu_affinity"] = ",".join(map(str, sorted(plan.launch.affinity)))
        if not self.complete:
            metadata["partial"] = "the run was interrupted"
        elif self.failed:
            metadata["partial"] = "some cases failed"
        return metadata

    def _controls(self, side: Side) -> Metadata:
        if not self._sampler.finished or side not in self._sampler.sides:
            return {}
        reference = self._sampler.control_values(REFERENCE, "cpp")
        return {
            "empty_loop_ns": quiet_cost(self._sampler.control_values(EMPTY_LOOP, side)),
            "batch_cost_ns": self._sampler.batch_cost(side),
            "reference_ns": quiet_cost(reference),
            "reference_noise": noise(reference),
        }


def _series(
    case: CaseInfo, arm: Arm, rounds: Mapping[Arm, tuple[Round, ...]], doubts: Mapping[str, str]
) -> Series:
    series = Series(rounds[arm], len(case.calls), batch=case.batch, twin=case.twin)
    if arm.case != case.id:  # the twin of a route
        return series
    series = replace(series, source_hash=case.source_hash, baseline=case.baseline)
    if not case.from_user:  # a wrapper's cost is not that of the function inside it
        series = replace(series, functions=" ".join(case.calls).strip() or None)
    small = rounds.get(Arm(case.id + SMALL_BATCHES, arm.side))
    growth = small and batch_growth(series, Series(small, batch=case.small_batch))
    return replace(series, faster=case.faster, warning=growth or doubts.get(case.id))
