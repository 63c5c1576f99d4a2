"""A diff with a saved result, which cannot be interleaved with the other."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_overhead.bench.model import ROLES, Form, Result, sources_differ
from cuda_overhead.bench.results import caveats
from cuda_overhead.gate.diff.change import (
    Change,
    Evidence,
    absent_change,
    build_change,
    invalid_new,
)
from cuda_overhead.stats.estimate import estimate
from cuda_overhead.stats.pauses import (
    Pauses,
    Search,
    find_pauses,
    noting_pauses,
    stall_share,
    sustained_change,
)
from cuda_overhead.stats.relative import Ratios, relative_change
from cuda_overhead.stats.series import Series

_SAME_REFERENCE = ("machine_id", "cpu_model_name", "python_version", "python_compiler")
_LONG_NS = 2e6  # such an iteration meets states that the reference before it does not show
_UNPAIRED = (
    "A saved result cannot be interleaved, so the intervals are widened for drift between runs."
)


def _share_a_reference(results: Sequence[Result]) -> bool:
    """The reference is the interpreter's work, so it is the same only with the same interpreter."""
    facts = {tuple(map(result.text, _SAME_REFERENCE)) for result in results}
    every = (series for result in results for series in result.series.values())
    return len(facts) == 1 and all(series.referenced for series in every)


def _weigh(base: Series, head: Series, by_reference: bool, stalls: Sequence[float]) -> Evidence:
    found = estimate(base, head, paired=False)
    quiet, rounds = found.baseline_ns, min(len(base.rounds), len(head.rounds))
    evidence = Evidence(quiet, found.arm_ns, found.overhead_ns / quiet, rounds=rounds)
    if not found.interval:
        return replace(evidence, undecided="an interval needs 8 rounds on each side")
    change, (low, high) = found.overhead_ns / quiet, (end / quiet for end in found.interval)
    old = new = Pauses()
    if base.referenced and head.referenced:  # else one of them cannot show pauses
        old, new = find_pauses(*map(Search, (base, head), stalls))
        evidence = noting_pauses(evidence, old, new)
    if by_reference:
        relative, ends = relative_change(Ratios(base), Ratios(head))
        # Ratios may hold pauses that the quiet cost leaves out, and those would count twice.
        needs_both = evidence.pauses or min(quiet, found.arm_ns) > _LONG_NS
        low, high = (min(low, ends[0]), max(high, ends[1])) if needs_both else ends
        by_reference = not evidence.pauses
        change = relative if by_reference else change
    if evidence.pauses:
        change = sustained_change(quiet, change, old.excess_ns, new.excess_ns)
        low = sustained_change(quiet, low, old.high_ns, new.low_ns)
        high = sustained_change(quiet, high, old.low_ns, new.high_ns)
    why = "the widened interval spans the threshold. Compare two environments instead"
    evidence = replace(evidence, change=change, interval=(max(-1.0, low), max(-1.0, high)))
    return replace(evidence, undecided=why, by_reference=by_reference)


def saved_changes(
    forms: Sequence[Form], results: Sequence[Result], threshold: float
) -> list[Change]:
    by_role, by_reference = dict(zip(ROLES, results, strict=True)), _share_a_reference(results)
    stalls = [stall_share(result.series.values()) for result in results]

    def row(form: Form) -> Change:
        if lacking := [role for role in ROLES if form not in by_role[role].series]:
            absent = absent_change(form, {r: by_role[r].unmeasured.get(form) for r in lacking})
            new = by_role["head"].series.get(form)
            return invalid_new(absent, new.warning) if new and new.warning else absent
        base, head = (result.series[form] for result in results)
        found = _weigh(base, head, by_reference, stalls)
        if caveats.drivers_differ(*results) or sources_differ(base, head):
            why = "its source changed" if sources_differ(base, head) else "the drivers differ"
            found = Evidence(found.base, found.head, rounds=found.rounds, incomparable=why)
        elif base.warning or head.warning:
            warnings = zip(ROLES, (base.warning, head.warning), strict=True)
            found = replace(found, interval=None, invalid={r: why for r, why in warnings if why})
        return build_change(form, found, threshold)

    return list(map(row, forms))


def saved_warnings(results: Sequence[Result]) -> list[str]:
    found = caveats.different_settings(*results)
    if not _share_a_reference(results):
        found = [_UNPAIRED, *found, *caveats.different_speeds(*results)]
    if len({any(s.referenced for s in result.series.values()) for result in results}) > 1:
        found.append("Only one of the two has reference slices, so pauses are left out of both.")
    for role, result in zip(ROLES, results, strict=True):
        if warning := result.text("warning"):
            found.append(f"In {role.upper()}: {warning}")
        if partial := result.text("partial"):
            found.append(f"{role.upper()} is partial: {partial}.")
    return found
