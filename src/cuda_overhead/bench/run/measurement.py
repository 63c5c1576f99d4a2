"""A whole run: from a plan to one result for each language."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product

from cuda_overhead.bench.engine import Member, Timer, Worker, WorkerPool
from cuda_overhead.bench.model import (
    EMPTY_LOOP,
    REFERENCE,
    ArmId,
    CaseFailure,
    CaseInfo,
    CaseSkipped,
    Form,
    Language,
    Launch,
    Metadata,
    Result,
    Unmeasured,
)
from cuda_overhead.bench.results.caveats import batch_growth
from cuda_overhead.bench.results.metadata import machine_metadata
from cuda_overhead.bench.run.isolated import time_isolated
from cuda_overhead.bench.run.plan import Plan, arm_of
from cuda_overhead.stats.estimate import noise, quiet_cost
from cuda_overhead.stats.series import Series
from cuda_overhead.support.progress import Progress


class Run:
    """A measurement. If it is interrupted, results() gives what was finished."""

    def __init__(
        self, plan: Plan, progress: Progress, spawn: Callable[[Launch], Worker] = Worker
    ) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.plan = plan
        self.complete = False
        self._progress = progress
        self._member = Member(plan.launch, plan.setup)
        self._isolated: dict[ArmId, Series] = {}
        schedule = plan.schedule()
        if plan.stock_flags is not None:  # one round, for the cost of a batch
            schedule = replace(schedule, effort=replace(plan.effort, rounds=1))
        pool = WorkerPool({"": self._member}, spawn, self._report_loss)
        cases = [case for case in plan.cases if not case.slow and plan.stock_flags is None]
        self._timer = Timer(
            pool,
            schedule,
            watched=[case.arm() for case in cases if case.is_watched],
            glanced=[case.arm() for case in cases if not case.is_watched],
        )

    @property
    def failed(self) -> list[Form]:
        return [form for form, loss in self._member.lost.items() if loss.verdict == "failed"]

    def measure(self, when_prepared: Callable[[], None] = lambda: None) -> None:
        self._timer.calibrate()
        when_prepared()
        for key, value in self._member.facts.items():
            self._progress.detail(f"{key}: {value}")
        if self.plan.stock_flags is None:
            self._timer.run(self._progress)
        else:
            self._timer.run()
            self._measure_isolated(self.plan.stock_flags)
        self.complete = True

    def _measure_isolated(self, flags: list[str]) -> None:
        batches = {case.id: case.batch for case in self.plan.cases}
        self._progress.begin(len(arms := self._timer.live().arms()), "benchmark")
        for arm in arms:
            try:
                if arm.form not in self._member.lost:
                    cost = self._timer.batch_cost(arm.language)
                    self._isolated[arm] = time_isolated(
                        arm, batches[arm.case], cost, self._member, flags
                    )
            except CaseFailure as failure:
                self._timer.pool.lose(failure)
            self._progress.advance()

    def _report_loss(self, loss: CaseFailure) -> None:
        if isinstance(loss, CaseSkipped):
            self._progress.detail(f"skipped {loss}")
        else:
            self._progress.warn(f"{loss.arm.form} failed: {loss.reason}")

    def results(self) -> dict[Language, Result]:
        timed = self._timer.series() if self.plan.stock_flags is None else self._isolated
        shared = self._metadata()
        results = {
            language: Result({**shared, "side": language, **self._controls(language)})
            for language in self.plan.languages
        }
        for case, (language, result) in product(self.plan.cases, results.items()):
            if (arm := arm_of(case, language)).form in result.series:  # a twin that routes share
                continue
            if arm in timed and arm.form not in self._member.lost:
                result.unmeasured.pop(arm.form, None)
                result.series[arm.form] = _described(case, arm, timed, self.plan)
            else:
                result.unmeasured[arm.form] = self._why_unmeasured(case, arm)
        return results

    def _why_unmeasured(self, case: CaseInfo, arm: ArmId) -> Unmeasured:
        if loss := self._member.lost.get(arm.form):
            return Unmeasured(loss.verdict, loss.reason, len(case.calls))
        if arm.language == "cpp" and not case.twin:
            return Unmeasured("no-twin", "it has no C++ twin", len(case.calls))
        return Unmeasured("skipped", case.unavailable or "the run was interrupted", len(case.calls))

    def _metadata(self) -> Metadata:
        plan = self.plan
        metadata: Metadata = {
            **machine_metadata(),
            **self._member.facts,
            **plan.facts,
            "run_id": self.id,
            "method": "interleaved" if plan.stock_flags is None else "isolated",
            "target_ns": plan.target_ns,
            "driver": plan.driver.kind,
            "driver_reason": plan.driver.why,
            "device": plan.setup.device,
        }
        if plan.driver.kind == "host":
            metadata["host_driver_build"] = plan.setup.driver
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

    def _controls(self, language: Language) -> Metadata:
        timer = self._timer
        if not timer.finished or language not in timer.languages:
            return {}
        return {
            "empty_loop_ns": quiet_cost(
                timer.control_values(EMPTY_LOOP._replace(language=language))
            ),
            "batch_cost_ns": timer.batch_cost(language),
            "reference_ns": quiet_cost(timer.control_values(REFERENCE)),
            "reference_noise": noise(timer.control_values(REFERENCE)),
        }


def _described(case: CaseInfo, arm: ArmId, timed: Mapping[ArmId, Series], plan: Plan) -> Series:
    series = replace(timed[arm], calls=len(case.calls), batch=case.batch, twin=case.twin)
    if arm.form != case.form:  # the twin of a route
        return series
    series = replace(series, source_hash=case.source_hash, baseline=case.baseline)
    series = replace(series, budget=plan.budget_of(case))
    if not case.from_user:  # a wrapper's cost is not that of the function inside it
        series = replace(series, functions=" ".join(case.calls).strip() or None)
    small = timed.get(arm._replace(variant="small_batches"))
    growth = batch_growth(series, replace(small, batch=case.small_batch)) if small else None
    series = replace(
        series, calls_made=plan.calls_made.get(case.form) if arm.language == "python" else None
    )
    return replace(series, faster=case.faster, warning=growth or plan.doubts.get(case.form))
