"""Costs that a case pays only now and then, which its quiet cost leaves out.

The reference beside a slice says what the slice should have taken in that state of the machine.
What it took beyond that is the case's own if it comes back in nearly every round.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.model import ROLES, Round, Series
from cuda_overhead.stats.change import Evidence, median_interval
from cuda_overhead.stats.estimate import QUIET_QUANTILE, Estimate, quiet_cost
from cuda_overhead.support.units import describe_pause

LEAST_SHARE = 0.15  # of a case's time. Steady cases show up to 10%, from the machine's state
_LEAST_ROUNDS = 3
_BASE_QUANTILE = 0.2
_STALL = 3  # a reference this many times its quiet cost was interrupted, and not just slow
Floats = NDArray[np.float64]


class Pauses(NamedTuple):
    recur: bool  # if not, the excess may be noise
    excess_ns: float  # what they add to an iteration
    low_ns: float
    high_ns: float
    length_ns: float  # of a typical one
    every: int  # iterations

    def __str__(self) -> str:
        return describe_pause(self.length_ns, self.every)


NO_PAUSES = Pauses(False, 0, 0, 0, 0, 0)


class _Excess(NamedTuple):
    """Of one round."""

    slices_ns: Floats  # each slice's whole time, less what it should have taken
    iterations: float
    expected_ns: float  # of an iteration
    state: float

    @property
    def ns(self) -> float:
        return float(self.slices_ns.sum() / self.iterations)


def stall_share(every: Iterable[Series]) -> float:
    """How much time interruptions add to the references in a typical round of a run."""
    by_round: dict[int | None, list[float]] = defaultdict(list)
    for round_ in (r for series in every if series.has_references for r in series.rounds):
        by_round[round_.number] += round_.references
    if not by_round:
        return 0
    limit = _STALL * quiet_cost([value for values in by_round.values() for value in values])
    return float(np.median([sum(v) / np.minimum(v, limit).sum() - 1 for v in by_round.values()]))


def _excesses(series: Series, stalls: float) -> list[_Excess]:
    if not series.has_references or len(series.rounds) < _LEAST_ROUNDS:
        return []
    values = [np.array([*r.values, *r.watch]) * 1e9 for r in series.rounds]
    references = [np.array(r.references) * 1e9 for r in series.rounds]
    quiet, unit = (np.quantile(np.concatenate(own), QUIET_QUANTILE) for own in (values, references))
    references = [np.minimum(own, _STALL * unit) for own in references]
    ratios = np.concatenate(values) / np.concatenate(references)
    # The first is too low if slices outlast the state that their reference saw, and the second if
    # the fast state was rare.
    base = max(np.quantile(ratios, _BASE_QUANTILE), quiet / unit)
    found = []
    for round_, own, beside in zip(series.rounds, values, references, strict=True):
        loops, expected = np.array(round_.iterations, float), base * beside * (1 + stalls)
        mean = float(np.average(expected, weights=loops))
        found.append(_Excess((own - expected) * loops, loops.sum(), mean, beside.mean()))
    return found


def find_pauses(series: Series, stalls: float) -> Pauses:
    """`stalls` is the run's stall_share()."""
    if not (rounds := _excesses(series, stalls)) or min(len(r.slices_ns) for r in rounds) < 5:
        return NO_PAUSES

    def spread(values: list[float]) -> tuple[float, float]:
        return median_interval(values, 1) or (min(values), max(values))

    recur = spread([r.ns / r.expected_ns for r in rounds])[0] >= LEAST_SHARE + stalls
    # A slow state lengthens a pause that is work, so the figure is from the fastest rounds.
    fastest = sorted(rounds, key=lambda r: r.state)[: max(_LEAST_ROUNDS, len(rounds) // 3)]
    if (excess := statistics.median(r.ns for r in fastest)) <= 0:
        return NO_PAUSES
    # A typical pause: half of the excess lies in slices with more.
    sizes = np.sort(np.concatenate([r.slices_ns for r in fastest]).clip(0))
    length = float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
    low, high = spread([r.ns for r in rounds])
    # Every round may hold the same whole number of pauses, and be short by almost one.
    one_more = length / min(r.iterations for r in rounds)
    low, high = max(0, min(low, excess) - one_more), max(high, excess) + one_more
    return Pauses(recur, excess, low, high, length, max(1, round(float(f"{length / excess:.2g}"))))


def unsteady_excess(series: Series, stalls: float) -> float:
    """The mean excess of a watched case in which long stalls come often, but not in every round."""
    rounds = _excesses(series, stalls) if series.rounds[0].watch else []
    stalled = sum(r.ns > (1 + stalls) * r.expected_ns for r in rounds)
    return statistics.fmean(r.ns for r in rounds) if stalled >= max(2, len(rounds) / 4) else 0


def with_pauses(quiet: Estimate, own: Pauses, less: Pauses) -> Estimate:
    """The sustained overhead. The baseline's excess counts even if it is too small to tell."""
    interval = quiet.interval and (
        quiet.interval[0] + own.low_ns - less.high_ns,
        quiet.interval[1] + own.high_ns - less.low_ns,
    )
    return Estimate(quiet.baseline_ns, quiet.arm_ns + own.excess_ns - less.excess_ns, interval)


def mean_ns(round_: Round) -> float:
    return float(np.average([*round_.values, *round_.watch], weights=round_.iterations)) * 1e9


def noting_pauses(found: Evidence, base: Pauses, head: Pauses) -> Evidence:
    """If one of the two pauses, both excesses count: the other's may be only just too small."""
    own = zip(ROLES, (base, head), strict=True)
    text = "; ".join(f"in {role.upper()} it {pauses}" for role, pauses in own if pauses.recur)
    return replace(found, excess=(base.excess_ns, head.excess_ns), pauses=text or None)
