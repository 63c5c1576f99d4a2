"""A diff in which a side is a saved result, so that the two cannot be interleaved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cuda_overhead.analysis import caveats
from cuda_overhead.analysis.change import Change, judged
from cuda_overhead.analysis.estimate import estimate
from cuda_overhead.releases.pair import ROLES, Diff
from cuda_overhead.results.model import Result, sources_differ

_UNPAIRED = (
    "A saved result cannot be interleaved, so the intervals are widened for drift between runs."
)


def _row(name: str, results: Sequence[Result], threshold: float) -> Change:
    base, head = (result.series.get(name) for result in results)
    if not (base and head):
        reasons, failed = [], []
        for role, result in zip(ROLES, results, strict=True):
            if why := result.unmeasured.get(name):
                reasons.append(f"{why.verdict} in {role.upper()}: {why.reason}")
                failed += [role] if why.verdict == "failed" else []
            elif name not in result.series:
                reasons.append(f"{role.upper()} lacks it")
        failed_in = "both" if len(failed) == 2 else failed[0] if failed else None
        return Change(
            name, reason="; ".join(reasons), failed_in=failed_in, only_base=base is not None
        )
    found = estimate(base.nanoseconds(), head.nanoseconds(), paired=False)
    row = Change(
        name, found.baseline_ns, found.arm_ns, rounds=min(len(base.rounds), len(head.rounds))
    )
    if sources_differ(base, head):
        return replace(row, reason="its source changed")
    if caveats.drivers_differ(*results):
        return replace(row, reason="the drivers differ")
    row = replace(row, change=found.overhead_ns / found.baseline_ns)
    for role, series in zip(ROLES, (base, head), strict=True):
        if series.warning:
            return judged(row, threshold, f"in {role.upper()}, {series.warning}")
    if not found.interval:
        return judged(row, threshold, "an interval needs 8 rounds on each side")
    low, high = (max(-1.0, end / found.baseline_ns) for end in found.interval)
    undecided = "the widened interval spans the threshold. Compare two environments instead"
    return judged(replace(row, low=low, high=high), threshold, undecided)


def _own_warnings(results: Sequence[Result]) -> Iterator[str]:
    for role, result in zip(ROLES, results, strict=True):
        if warning := result.text("warning"):
            yield f"In {role.upper()}: {warning}"
        if partial := result.text("partial"):
            yield f"{role.upper()} is partial: {partial}."


def diff_results(
    results: Sequence[Result], labels: Sequence[str], names: Sequence[str], threshold: float
) -> Diff:
    base, head = results
    drivers = {result.text("driver") for result in results}
    return Diff(
        [_row(name, results, threshold) for name in names],
        "time",
        False,
        drivers.pop() if len(drivers) == 1 else None,
        labels,
        [{key: str(value) for key, value in result.metadata.items()} for result in results],
        [_UNPAIRED, *caveats.different_settings(base, head), *_own_warnings(results)],
    )
