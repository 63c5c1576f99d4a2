"""A diff with a saved result, which cannot be interleaved with the other."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_overhead.model import ROLES, Form, Result, sources_differ
from cuda_overhead.results import caveats
from cuda_overhead.stats.change import Change, Evidence, absent_change, build_change
from cuda_overhead.stats.estimate import estimate

_UNPAIRED = (
    "A saved result cannot be interleaved, so the intervals are widened for drift between runs."
)


def saved_change(form: Form, results: Sequence[Result], threshold: float) -> Change:
    by_role = dict(zip(ROLES, results, strict=True))
    if absent := {
        r: own.unmeasured.get(form) for r, own in by_role.items() if form not in own.series
    }:
        return absent_change(form, absent)
    base, head = (result.series[form] for result in results)
    found = estimate(base.nanoseconds(), head.nanoseconds(), paired=False)
    evidence = Evidence(
        found.baseline_ns, found.arm_ns, rounds=min(len(base.rounds), len(head.rounds))
    )
    change = found.overhead_ns / found.baseline_ns
    if sources_differ(base, head):
        evidence = replace(evidence, incomparable="its source changed")
    elif caveats.drivers_differ(*results):
        evidence = replace(evidence, incomparable="the drivers differ")
    elif base.warning or head.warning:
        why = f"in BASE, {base.warning}" if base.warning else f"in HEAD, {head.warning}"
        evidence = replace(evidence, change=change, invalid=why)
    elif not found.interval:
        evidence = replace(
            evidence, change=change, undecided="an interval needs 8 rounds on each side"
        )
    else:
        low, high = (max(-1.0, end / found.baseline_ns) for end in found.interval)
        why = "the widened interval spans the threshold. Compare two environments instead"
        evidence = replace(evidence, change=change, interval=(low, high), undecided=why)
    return build_change(form, evidence, threshold)


def saved_warnings(results: Sequence[Result]) -> list[str]:
    found = [_UNPAIRED, *caveats.different_settings(*results)]
    for role, result in zip(ROLES, results, strict=True):
        if warning := result.text("warning"):
            found.append(f"In {role.upper()}: {warning}")
        if partial := result.text("partial"):
            found.append(f"{role.upper()} is partial: {partial}.")
    return found
