"""What a program's driver calls would cost through cuda.bindings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuda_overhead.bench.model import CORE_CALLS
from cuda_overhead.support.errors import InputError

PROFILE = "the profile"
_LAUNCHES = ("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel")


@dataclass(frozen=True)
class Measured:
    source: str  # a case's ID, census or PROFILE
    calls: tuple[str, ...]
    overhead_ns: float
    driver: str | None = "host"


@dataclass(frozen=True)
class Cost:
    """Its fields are the keys of the JSON output. `high_ns` is None where no bound is known."""

    name: str
    count: int
    low_ns: float | None = None
    high_ns: float | None = None
    source: str | None = None


def plain_name(name: str) -> str:
    return re.sub(r"(_v\d+|_pt(sz|ds)){1,4}$", "", name)


def _launch_cases(measured: Sequence[Measured]) -> list[Measured]:
    return [m for m in measured if m.source != "census" and m.calls in [(n,) for n in _LAUNCHES]]


def chosen_case(measured: Sequence[Measured], name: str) -> Measured:
    for one in _launch_cases(measured):
        if name in (one.source, one.source.partition(".")[2]):
            return one
    raise InputError(f"the results hold no launch case {name!r}. Name one that the run measured.")


def _per_call(name: str, measured: Sequence[Measured]) -> tuple[float, float | None, str] | None:
    own = [m for m in measured if [plain_name(call) for call in m.calls] == [name]]
    for one in own:
        if one.source == PROFILE:  # it saw this program's own arguments
            return one.overhead_ns, one.overhead_ns, PROFILE
    if name in _LAUNCHES:
        # A trace does not say how many arguments a launch had.
        cases = _launch_cases(measured)
        if not (times := [m.overhead_ns for m in own or cases]):
            return None
        if len({m.source for m in cases}) > 1:
            costliest = max(m.overhead_ns for m in cases)
            return min(times), costliest, "the cheapest and costliest launch"
        return min(times), None, f"{(own or cases)[0].source}; other arguments differ"
    if own:
        best = min(
            own, key=lambda m: (m.source not in CORE_CALLS, m.source == "census", m.overhead_ns)
        )
        return best.overhead_ns, best.overhead_ns, best.source
    if shared := [m for m in measured if name in m.calls]:
        best = min(shared, key=lambda m: m.overhead_ns)
        return 0, best.overhead_ns, f"a part of {best.source}"
    return None


def binding_costs(
    counts: Mapping[str, int], measured: Sequence[Measured], launch_case: str | None
) -> list[Cost]:
    """The costliest first, and those with no figure last."""
    launch = chosen_case(measured, launch_case) if launch_case else None
    merged = Counter[str]()
    for name, count in counts.items():
        merged[plain_name(name)] += count
    costs = []
    for name, count in merged.items():
        each = _per_call(name, measured)
        if launch and name in _LAUNCHES:
            each = launch.overhead_ns, launch.overhead_ns, launch.source
        if each:
            low, high, source = each
            costs.append(
                Cost(name, count, count * low, None if high is None else count * high, source)
            )
        else:
            costs.append(Cost(name, count))
    return sorted(costs, key=lambda c: (c.low_ns is None, -(c.high_ns or c.low_ns or 0), -c.count))
