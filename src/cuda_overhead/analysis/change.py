"""Whether a case got slower or faster, from the ratio of its two times in each round."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

VERDICTS = ("slower", "faster", "same", "inconclusive", "not-compared")
DECIDED = ("slower", "faster", "same")
_LEAST_NS = 1.0


@dataclass(frozen=True)
class Change:
    """Its fields are the keys of the JSON output. A change of 0.1 means HEAD takes 10% more."""

    id: str
    base: float | None = None
    head: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = "not-compared"
    reason: str | None = None
    rounds: int | None = None
    less_twin: bool = False
    failed_in: str | None = None  # base, head or both
    only_base: bool = False  # BASE can run it, and HEAD cannot


def median_interval(values: Sequence[float], cases: int) -> tuple[float, float] | None:
    """An interval for the median, such that those of all the cases hold together 95% of the time.

    It is the sign test's, which assumes nothing of the distribution: a process now and then runs
    a case far slower than the others do.
    """
    ordered, count = sorted(values), len(values)
    allowed, outside, dropped = 0.05 / cases / 2, 0.0, -1
    while (outside := outside + math.comb(count, dropped + 1) / 2**count) <= allowed:
        dropped += 1
    return None if dropped < 0 else (ordered[dropped], ordered[-1 - dropped])


def judged(row: Change, threshold: float, undecided: str) -> Change:
    """Give a row its verdict. `undecided` is the reason if it has none."""
    if row.low is not None and row.high is not None:
        if row.low > threshold:
            return replace(row, verdict="slower")
        if row.high < -threshold:
            return replace(row, verdict="faster")
        if -threshold <= row.low and row.high <= threshold:
            return replace(row, verdict="same")
    return replace(row, verdict="inconclusive", reason=undecided)


def round_change(base: Sequence[float], head: Sequence[float]) -> float:
    """The n-th slices of the two sides ran next to each other, and shared the machine's state.

    Noise can take a time less its twin's below zero. The change then keeps its sign, and is large.
    """
    return statistics.median((h - b) / max(b, _LEAST_NS) for b, h in zip(base, head, strict=True))


def check_failure(rows: Sequence[Change], strict: bool) -> str | None:
    verdicts = [row.verdict for row in rows]
    if broken := [row.id for row in rows if row.failed_in == "head"]:
        return f"{', '.join(broken)} failed in HEAD alone"
    if strict and (lost := [row.id for row in rows if row.only_base]):
        return f"HEAD lacks {', '.join(lost)}"
    for verdict in ("slower", "inconclusive") if strict else ("slower",):
        if verdict in verdicts:
            return f"{verdicts.count(verdict)} of {len(rows)} {verdict}"
    return None if set(DECIDED) & set(verdicts) else "no row was decided"
