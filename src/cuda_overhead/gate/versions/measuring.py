"""Timing one release beside the anchor."""

from collections.abc import Sequence

from cuda_overhead.bench.model import CaseInfo
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.diff.by_time import Times, time_both
from cuda_overhead.gate.diff.change import Evidence
from cuda_overhead.gate.diff.pair import Pair, StopCriteria
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.versions.layout import RATIOS
from cuda_overhead.stats.estimate import estimate
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.records import Record


def _figures(found: Evidence, times: Times) -> Record:
    python = times["head", "python"]
    cpp = times.get(("head", "cpp"))
    own = estimate(cpp or python, python, paired=True)
    record: Record = {"status": "ok", "reason": None, "python_ns": own.arm_ns}
    if cpp:
        low, high = own.interval or (None, None)
        record |= {"overhead_ns": own.overhead_ns, "low_ns": low, "high_ns": high}
    if found.change is None or found.change <= -1:
        return record | {"reason": "the twin's noise hides its overhead, so it has no ratio"}
    changes = (found.change, *(found.interval or ()))
    return record | {key: 1 + change for key, change in zip(RATIOS, changes, strict=False)}


def measure_release(
    environments: Sequence[Environment],
    cases: Sequence[CaseInfo],
    setup: Setup,
    rounds: int,
    progress: Progress,
) -> list[Record]:
    """Interleave the anchor, which is first, with a release."""
    pair = Pair(environments, cases, setup)
    found = time_both(pair, StopCriteria(rounds=rounds, budget_seconds=0), progress)
    for warning in pair.warnings():
        progress.warn(warning)
    records: dict[str, Record] = {}
    for case in cases:
        record = records[case.id] = {"case": case.id, "source": f"h{case.source_hash}"}
        for loss in pair.losses(case.form).values():
            record |= {"status": loss.verdict, "reason": loss.reason}
        if case.form in found:
            record |= _figures(*found[case.form])
    alone = [case for case in cases if list(pair.losses(case.form)) == ["base"]]
    if alone and environments[0] is not environments[1]:
        for record in measure_release([environments[1]] * 2, alone, setup, rounds, progress):
            reason = record["reason"] or "the anchor cannot run it, so it has no ratio"
            records[record["case"]] = record | dict.fromkeys(RATIOS) | {"reason": reason}
    return list(records.values())
