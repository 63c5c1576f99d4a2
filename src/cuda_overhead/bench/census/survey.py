"""The census itself: finding arguments, timing, and a row for each function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from cuda_overhead.bench.engine import Effort, Group, Member, Schedule, Timer, WorkerPool
from cuda_overhead.bench.model import BINDINGS, PLAIN_CALL, ArmId, Launch
from cuda_overhead.bench.protocol import FindArguments, ListFunctions, Setup
from cuda_overhead.stats.estimate import estimate, series_cost
from cuda_overhead.stats.verdict import judge
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.progress import Progress


@dataclass(frozen=True)
class Entry:
    """Its fields are the keys of the JSON output."""

    name: str
    overhead_ns: float | None = None
    low_ns: float | None = None
    high_ns: float | None = None
    verdict: str = "skipped"
    reason: str | None = None
    arguments: str | None = None
    c_name: str | None = None


@dataclass(frozen=True)
class Census:
    entries: list[Entry]  # the costliest first
    target_ns: float
    plain_call_ns: float | None
    environment: Mapping[str, str]
    route: str = BINDINGS
    absent: str | None = None  # why the release has no such route


def _matching(names: Mapping[str, str], patterns: Sequence[str]) -> dict[str, str]:
    """A pattern may match a function's name in Python or in C."""
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        glob = pattern.lower() if set(pattern) & set("*?[") else f"*{pattern.lower()}*"
        matches = {
            name for name in names if any(fnmatchcase(n.lower(), glob) for n in (name, names[name]))
        }
        if not matches:
            raise InputError(f"no function matches {pattern!r}. Try a part of a name: Memcpy.")
        chosen |= matches
    return {name: names[name] for name in sorted(chosen)}


def take_census(
    patterns: Sequence[str],
    target_ns: float,
    effort: Effort,
    launch: Launch,
    progress: Progress,
    route: str = BINDINGS,
) -> Census:
    pool = WorkerPool({"": (member := Member(launch, Setup("census")))})
    listing = ArmId("", route)
    offered = pool.each([listing], lambda worker, _: worker.request(ListFunctions(route)))
    if listing not in offered:
        (absence,) = member.lost.values()
        return Census([], target_ns, None, member.facts, route, absence.reason)
    names = _matching(offered[listing], patterns)
    arms = [ArmId(name, route) for name in names]
    arguments = pool.each(arms, lambda worker, arm: worker.request(FindArguments(arm)))
    member.setup = replace(member.setup, census={arm.form: own for arm, own in arguments.items()})
    timer = Timer(pool, Schedule([Group((arm,)) for arm in (PLAIN_CALL, *arguments)], effort))
    timer.calibrate()
    timer.run(progress)
    series = timer.series()
    plain = series[PLAIN_CALL]

    def entry(arm: ArmId) -> Entry:
        shown = ", ".join(arguments[arm]) if arm in arguments else None
        row = Entry(arm.case, arguments=shown, c_name=names[arm.case])
        if loss := member.lost.get(arm.form):
            return replace(row, verdict=loss.verdict, reason=loss.reason)
        found = estimate(plain, series[arm], paired=True)
        (low, high) = found.interval or (None, None)
        (verdict, reason) = judge(found, 1, target_ns)
        row = replace(row, overhead_ns=found.overhead_ns, low_ns=low, high_ns=high)
        return replace(row, verdict=verdict, reason=reason)

    entries = sorted(map(entry, arms), key=lambda e: (e.overhead_ns is None, -(e.overhead_ns or 0)))
    return Census(entries, target_ns, series_cost(plain), member.facts, route)
