"""Two environments, prepared to run the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from cuda_overhead.analysis.change import Change
from cuda_overhead.measure.process import CaseSkipped, Worker
from cuda_overhead.measure.rounds import Sampler
from cuda_overhead.measure.schedule import Effort, Group
from cuda_overhead.protocol import Arm, CaseInfo, Setup
from cuda_overhead.releases.environments import Environment, blaming
from cuda_overhead.releases.listing import list_cases

ROLES = ("base", "head")


@dataclass(frozen=True)
class Diff:
    rows: list[Change]
    metric: str  # time or instructions
    paired: bool
    driver: str | None
    labels: Sequence[str]
    settings: Sequence[dict[str, str]]  # of each side
    warnings: list[str] = field(default_factory=list)


class Pair:
    def __init__(
        self, environments: Sequence[Environment], cases: Sequence[CaseInfo], setup: Setup
    ) -> None:
        self.environments, self.cases = environments, cases
        groups = [Group(tuple(Arm(c.id, side) for side in c.sides), c.slow) for c in cases]
        effort = Effort(values=3, slow_values=1)
        self.samplers = [
            Sampler(groups, setup, effort, partial(Worker, environment.launch))
            for environment in environments
        ]

    def prepare(self) -> None:
        """Calibrate, and find the cases that fail."""
        for environment, sampler in zip(self.environments, self.samplers, strict=True):
            with blaming(environment):
                if sampler.setup.case_files:
                    self._drop_absent(environment, sampler)
                sampler.prepare()

    def _drop_absent(self, environment: Environment, sampler: Sampler) -> None:
        """A user's file may declare other cases on this side, or fail to import there."""
        listing = list_cases(environment, sampler.setup)
        files = [path for path in sampler.setup.case_files if path not in listing.errors]
        sampler.setup = replace(sampler.setup, case_files=files)
        for case in self.cases:
            if case.from_user and (loss := listing.loss(case)):
                sampler.lose(loss)

    def comparable(self) -> list[CaseInfo]:
        return [c for c in self.cases if not any(c.id in s.lost for s in self.samplers)]

    def shares_twin(self, case: CaseInfo) -> bool:
        """Whether both sides run the same compiled loop against the same library.

        Each side has its own NVRTC, whose time also moves with the heap by more than the overhead.
        """
        same_build = len({environment.abi for environment in self.environments}) == 1
        calls_driver = case.twin is not None and not case.twin.startswith("nvrtc.")
        # Beside a call of many milliseconds, the overhead is too small to have a ratio.
        return calls_driver and same_build and not case.slow

    def has_heavy_twin(self, case: CaseInfo) -> bool:
        """Whether a shared twin takes a tenth of Python's time or more, as on a GPU."""
        return self.shares_twin(case) and any(
            sampler.loops[Arm(case.id, "cpp")] <= 10 * sampler.loops[Arm(case.id, "python")]
            for sampler in self.samplers
        )

    def lost_row(self, case: CaseInfo) -> Change:
        losses = {
            r: s.lost[case.id]
            for r, s in zip(ROLES, self.samplers, strict=True)
            if case.id in s.lost
        }
        failed = [role for role, loss in losses.items() if not isinstance(loss, CaseSkipped)]
        reasons = (
            f"{loss.verdict} in {role.upper()}: {loss.reason}" for role, loss in losses.items()
        )
        row = Change(case.id, reason="; ".join(reasons), only_base=list(losses) == ["head"])
        return replace(row, failed_in="both" if len(failed) == 2 else failed[0]) if failed else row

    def finish(self, rows: dict[str, Change], metric: str, driver: str) -> Diff:
        comparable = {case.id for case in self.comparable()}
        settings = [
            {**sampler.environment, **environment.facts}
            for sampler, environment in zip(self.samplers, self.environments, strict=True)
        ]
        return Diff(
            [rows[c.id] if c.id in comparable else self.lost_row(c) for c in self.cases],
            metric,
            True,
            driver,
            [environment.label for environment in self.environments],
            settings,
            list(dict.fromkeys(setting["warning"] for setting in settings if "warning" in setting)),
        )
