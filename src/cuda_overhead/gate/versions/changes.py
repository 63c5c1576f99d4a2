"""Which releases differ from the one before, and why."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from packaging.version import Version

from cuda_overhead.bench.explain.breakdown import reasons
from cuda_overhead.bench.model import CaseInfo
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.diff.by_time import time_both
from cuda_overhead.gate.diff.change import build_change
from cuda_overhead.gate.diff.pair import Pair, StopCriteria
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.records import Record

_THRESHOLD = StopCriteria().threshold
_CHANGED = ("slower", "faster")


def _steps(records: Sequence[Record]) -> Iterator[tuple[Record, Record]]:
    """Each row that has an interval, after that of its case's release before."""
    by_case = defaultdict(list)
    for record in records:
        if record["ratio_low"] is not None:
            by_case[record["case"], record["source"]].append(record)
    for own in by_case.values():
        yield from pairwise(sorted(own, key=lambda record: Version(record["version"])))


def _by_intervals(old: Record, new: Record) -> str | None:
    if new["ratio_low"] > old["ratio_high"] * (1 + _THRESHOLD):
        return "slower"
    return "faster" if new["ratio_high"] < old["ratio_low"] * (1 - _THRESHOLD) else None


def with_changes(records: Sequence[Record]) -> list[Record]:
    """Add to each record how it changed. A step that was not timed directly goes by intervals."""
    found = {}
    for old, new in _steps(records):
        if new.get("since") == old["version"]:
            changed = new["changed"] if new["changed"] in _CHANGED else None
            found[id(new)] = {
                "since": old["version"],
                "changed": changed,
                "why": new["why"] or None,
            }
        else:
            found[id(new)] = {
                "since": old["version"],
                "changed": _by_intervals(old, new),
                "why": None,
            }
    return [r | found.get(id(r), dict.fromkeys(("since", "changed", "why"))) for r in records]


def time_steps(
    records: Sequence[Record],
    cases: Sequence[CaseInfo],
    setup: Setup,
    environment: Callable[[str], Environment],
    rounds: int,
    progress: Progress,
) -> Iterator[list[Record]]:
    """Time together each two neighbouring releases whose ratios differ, as may be by chance."""
    suspects: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for old, new in _steps(records):
        differs = not 1 - _THRESHOLD < new["ratio"] / old["ratio"] < 1 + _THRESHOLD
        if differs and new.get("since") != old["version"]:
            suspects[old["version"], new["version"]][new["case"]] = new
    for (before, version), rows in suspects.items():
        progress.say(f"{version}: measuring beside {before}")
        pair = Pair(
            [environment(before), environment(version)], [c for c in cases if c.id in rows], setup
        )
        timed = time_both(pair, StopCriteria(rounds=rounds, budget_seconds=30), progress)
        verdicts = {
            form: build_change(form, found, _THRESHOLD).verdict
            for form, (found, _) in timed.items()
        }
        changed = [case for case in pair.cases if verdicts.get(case.form) in _CHANGED]
        why = reasons(list(pair.pool.members.values()), changed)
        yield [
            rows[form.case] | {"since": before, "changed": verdict, "why": why.get(form)}
            for form, verdict in verdicts.items()
        ]
