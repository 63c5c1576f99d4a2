"""The census itself: finding arguments, timing, and a row for each function."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase

from cuda_overhead.analysis.estimate import estimate, pooled_quiet_cost
from cuda_overhead.analysis.verdict import judge
from cuda_overhead.errors import InputError
from cuda_overhead.measure.process import CaseFailure, CaseSkipped
from cuda_overhead.measure.rounds import Progress, Sampler, Spawn
from cuda_overhead.measure.schedule import Effort, Group
from cuda_overhead.naming import BINDINGS
from cuda_overhead.protocol import PLAIN_CALL, Arm, Setup

EFFORT = Effort(rounds=12, values=6)
_WORKER = "cuda_overhead.worker.census"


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


def _find_arguments(
    names: Mapping[str, str], route: str, setup: Setup, spawn: Spawn
) -> tuple[dict[str, list[str]], dict[str, CaseFailure]]:
    found: dict[str, list[str]] = {}
    lost: dict[str, CaseFailure] = {}
    while True:
        with spawn() as worker:
            worker.request("open", setup=asdict(setup))
            for name in (name for name in names if name not in found and name not in lost):
                try:
                    function = f"{_WORKER}:find_arguments"
                    found[name] = worker.request("call", function=function, route=route, case=name)
                except CaseFailure as failure:
                    lost[name] = failure
                    if not isinstance(failure, CaseSkipped):
                        break  # go on in a fresh worker
            else:
                return found, lost


def take_census(
    patterns: Sequence[str],
    target_ns: float,
    effort: Effort,
    spawn: Spawn,
    progress: Progress,
    route: str = BINDINGS,
) -> Census:
    setup = Setup("census")
    with spawn() as worker:
        environment = worker.request("open", setup=asdict(setup))
        try:
            offered = worker.request("call", function=f"{_WORKER}:list_functions", route=route)
        except CaseSkipped as skip:
            return Census([], target_ns, None, environment, route, skip.reason)
    names = _matching(offered, patterns)
    arguments, lost = _find_arguments(names, route, setup, spawn)
    plain = Arm(PLAIN_CALL, "cpp")
    groups = [Group((arm,)) for arm in [plain, *(Arm(name, "python") for name in arguments)]]
    setup = replace(setup, generated={_WORKER: (route, arguments)})
    sampler = Sampler(groups, setup, effort, spawn)
    sampler.prepare()
    sampler.run_rounds(progress)
    rounds, entries = sampler.nanoseconds(), []
    shown = {name: ", ".join(expressions) for name, expressions in arguments.items()}
    for name in arguments.keys() - sampler.lost.keys():
        found = estimate(rounds[plain], rounds[Arm(name, "python")], paired=True)
        low, high = found.interval or (None, None)
        verdict, reason = judge(found, 1, target_ns)
        entries.append(Entry(name, found.overhead_ns, low, high, verdict, reason, shown[name]))
    entries.sort(key=lambda entry: -(entry.overhead_ns or 0))
    for name, loss in sorted((lost | sampler.lost).items()):
        entries.append(
            Entry(name, verdict=loss.verdict, reason=loss.reason, arguments=shown.get(name))
        )
    entries = [replace(entry, c_name=names[entry.name]) for entry in entries]
    return Census(entries, target_ns, pooled_quiet_cost(rounds[plain]), environment, route)
