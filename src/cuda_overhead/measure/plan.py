"""What a run will measure, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cuda_overhead.measure.drivers import Choice
from cuda_overhead.measure.process import Launch
from cuda_overhead.measure.schedule import Effort, Group
from cuda_overhead.naming import SMALL_BATCHES, split_route
from cuda_overhead.protocol import SIDES, Arm, CaseInfo, Side


def arm_of(case: CaseInfo, side: Side) -> Arm:
    """All the routes of a case share its twin."""
    return Arm(split_route(case.id)[0] if side == "cpp" else case.id, side)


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
    facts: Mapping[str, str] = field(default_factory=dict)  # about the bindings' checkout
    routes: Mapping[str, str] = field(default_factory=dict)  # what each does besides the call
    doubts: Mapping[str, str] = field(default_factory=dict)  # why a case can get no verdict

    def arms(self, case: CaseInfo) -> list[Arm]:
        if case.unavailable:
            return []
        arms = [arm_of(case, side) for side in self.sides if side in case.sides]
        # The fast host driver has no queue to fill, but a user's code may keep one of its own.
        may_queue = case.from_user or self.driver.build != "fast"
        if case.small_batch and may_queue and "python" in self.sides and self.stock_flags is None:
            arms.append(Arm(case.id + SMALL_BATCHES, "python"))
        return arms

    def least_seconds(self) -> float:
        """How long --min-time makes the rounds."""
        effort = self.effort
        slices = sum(
            len(group.arms) * (effort.warmups + effort.visits(group.slow))
            for group in self.groups()
        )
        return 0 if effort.loops else effort.least_seconds * slices * effort.rounds

    def groups(self) -> list[Group]:
        """Each arm runs beside its baseline."""
        by_id = {case.id: case for case in self.cases}
        families: dict[str, list[CaseInfo]] = {}
        for case in self.cases:
            root = case
            while root.baseline in by_id:
                root = by_id[root.baseline]
            families.setdefault(split_route(root.id)[0], []).append(case)
        return [
            Group(
                tuple(dict.fromkeys(arm for case in family for arm in self.arms(case))),
                any(case.slow for case in family),
            )
            for family in families.values()
        ]
