"""Costs that a case pays only now and then, which its quiet cost leaves out.

A stretch of running holds every pause, so they are the excess of its mean over the quiet cost.
That excess is the case's own if it comes back in nearly every round. docs/method.md says more.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.bench.model import ROLES
from cuda_overhead.gate.diff.change import Evidence, median_interval
from cuda_overhead.stats.estimate import NEAR_QUIET, Estimate, drift_ns, series_cost
from cuda_overhead.stats.series import QUIET_QUANTILE, Round, Series
from cuda_overhead.support.units import describe_pause

LEAST_ROUNDS_SEEN = 3
_LEAST_SLICES = 5
_STALL = 2.5  # a slice that takes so many times the usual was held up, and not just in a slow state
_STEP = 0.25  # of the cost: the least that a short pause raises a slice by. Steady loops vary less
_LEAST_STALLED, _LEAST_RAISED = 0.03, 0.15  # what such slices must add, as shares of the cost
_STEEPEST = 1.3  # a slow state slows a case by at most this power of what it does to the reference
_JOINING = 0.25  # in references: more than it costs an iteration that a watch joins many loops
Floats = NDArray[np.float64]


class Pauses(NamedTuple):
    recur: bool = False  # if not, the excess may be noise
    excess_ns: float = 0  # what they add to the quiet cost of an iteration
    low_ns: float = 0
    high_ns: float = 0
    length_ns: float = 0  # of a typical one
    every: int = 0  # iterations
    by_round: Sequence[float] = ()  # the excess

    def __str__(self) -> str:
        return describe_pause(self.length_ns, self.every)


class _Stretch(NamedTuple):
    """One round's running of a case. Times are in nanoseconds an iteration."""

    stalls_ns: float  # what its stalled slices add
    raised_ns: float  # what its raised slices add, with those
    excess_ns: float  # of its mean over the floor
    floor_ns: float  # the cost of its slices with no pause
    slowdown: float  # of the machine, in the state that the floor is from
    mean_reference: float
    iterations: int
    sizes_ns: Floats  # each slice's whole time above the floor

    def margin(self, dearest_ns: float, stalls: float) -> float:
        """By what share of a cost it passes either limit. Below zero, it shows no pause."""
        cost = max(dearest_ns, self.floor_ns)
        above = self.stalls_ns / cost - _LEAST_STALLED, self.raised_ns / cost - _LEAST_RAISED
        return max(above) - 2 * stalls


def stall_share(every: Iterable[Series]) -> float:
    """How much time interruptions add to the references in a typical round of a run."""
    by_round: dict[int | None, list[float]] = defaultdict(list)
    for round_ in (round_ for series in every for round_ in series.referenced):
        by_round[round_.number] += round_.references
    shares = [sum(v) / np.minimum(v, _STALL * np.median(v)).sum() - 1 for v in by_round.values()]
    return float(np.median(shares)) if shares else 0


def _spread(values: Sequence[float]) -> tuple[float, float]:
    return median_interval(values, 1) or (min(values), max(values))


def _low(values: Floats) -> float:
    return float(np.sort(values)[int(QUIET_QUANTILE * len(values))])


def _stretch(round_: Round, watched: bool, quiet_ns: float, unit: float, stalls: float) -> _Stretch:
    """`unit` is the reference that goes with the quiet cost.

    Stalls count wherever they come. The rest of the mean is from the slices that met the
    stretch's fastest state, since a slow state would look like many short pauses.
    """
    count = len(round_.values)
    slices = np.array(round_.watch if watched else round_.values) * 1e9
    beside = np.array(round_.references[count:] if watched else round_.references[:count]) * 1e9
    usual, level = statistics.median(slices.tolist()), _low(beside)
    stalled = np.where(slices > _STALL * usual, slices - usual, 0)
    stalls_ns = float(stalled.mean()) - stalls * usual
    is_fastest = (level / NEAR_QUIET < beside) & (beside < level * NEAR_QUIET)
    rest, slowdown = (slices - stalled)[is_fastest], max(1.0, level / unit)
    # If nearly all of its own slices hold a pause, the quiet cost may still show one without.
    floor = min(_low(rest), (quiet_ns + _JOINING * unit) * slowdown**_STEEPEST)
    raised = np.where(rest - floor > _STEP * min(floor, quiet_ns), rest - floor, 0)
    loops = round_.watch_loops if watched else round_.loops
    return _Stretch(
        stalls_ns,
        stalls_ns + float(raised.mean()),
        stalls_ns + float(rest.mean()) - floor,
        floor,
        slowdown,
        float(np.minimum(beside, _STALL * level).mean()),
        max(1, loops * len(slices)),
        np.where(is_fastest, slices - floor, stalled).clip(0) * loops,
    )


def _stretches(series: Series, watched: bool, stalls: float) -> list[_Stretch]:
    rounds = [
        r for r in series.referenced if len(r.watch if watched else r.values) >= _LEAST_SLICES
    ]
    if not rounds:
        return []
    references = [ns for r in series.referenced for ns in r.references[: len(r.values)]]
    unit, quiet_ns = float(np.quantile(references, series.quantile)) * 1e9, series_cost(series)
    return [_stretch(round_, watched, quiet_ns, unit, stalls) for round_ in rounds]


def shows_pause(series: Series, stalls: float) -> bool:
    """Whether any of its watches shows a pause, which may be noise."""
    return any(own.margin(0, stalls) >= 0 for own in _stretches(series, True, stalls))


class Search:
    """One series' stretches. `stalls` is its run's stall_share().

    They are its watches if it was watched to the end, and otherwise its ordinary slices.
    """

    def __init__(self, series: Series, stalls: float) -> None:
        watches = [bool(r.watch) for r in series.referenced]
        self._watched = sum(watches) >= LEAST_ROUNDS_SEEN and watches[-1]
        stretches = _stretches(series, self._watched, stalls)
        self._stretches = stretches if len(stretches) >= LEAST_ROUNDS_SEEN else []
        self.quiet_ns, self._stalls = series_cost(series), stalls

    def least_ns(self) -> float:
        """What an iteration costs with no pause. Long values hold some in their quiet cost."""
        return min([self.quiet_ns, *(own.floor_ns for own in self._stretches)])

    def recurs(self, dearest_ns: float) -> bool:
        margins = [own.margin(dearest_ns, self._stalls) for own in self._stretches]
        return bool(margins) and _spread(margins)[0] >= 0

    def _added_ns(self, own: _Stretch) -> float:
        """Its excess, less what the quiet cost holds of that."""
        return own.excess_ns - max(0.0, self.quiet_ns - own.floor_ns)

    def pauses(self, recur: bool) -> Pauses:
        # A slow state lengthens a pause that is work, so the figure is from the fastest rounds.
        fastest = sorted(self._stretches, key=lambda own: own.mean_reference)
        fastest = fastest[: max(LEAST_ROUNDS_SEEN, len(fastest) // 3)]
        if not fastest or (whole := statistics.median(own.excess_ns for own in fastest)) <= 0:
            return Pauses()
        # A typical pause: half of the excess lies in slices with more.
        sizes = np.sort(np.concatenate([own.sizes_ns for own in fastest]))
        length = float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
        every = max(1, round(float(f"{length / whole:.2g}")))

        excess = statistics.median(map(self._added_ns, fastest))
        by_round = list(map(self._added_ns, self._stretches))
        low, high = _spread(by_round)
        low = min(low, excess / statistics.median(own.slowdown for own in fastest))
        # Every round may hold the same whole number of pauses, and be short by almost one.
        one_more = length / min(own.iterations for own in self._stretches)
        figures = excess, low - one_more, max(high, excess) + one_more, *by_round
        excess, low, high, *by_round = (max(0.0, ns) for ns in figures)
        return Pauses(recur, excess, low, high, length, every, by_round)

    def unsteady_ns(self) -> float:
        """The mean excess of watches that stalls often double, though not in every round."""
        stretches = self._stretches if self._watched else []
        doubled = sum(own.stalls_ns > own.floor_ns for own in stretches)
        is_often = doubled >= max(2, len(stretches) / 4)
        return statistics.fmean(own.stalls_ns for own in stretches) if is_often else 0


def find_pauses(*compared: Search) -> list[Pauses]:
    """Pauses that recur in one count in all: in another they may be only just too small to tell.

    The limits are shares of the dearest cost, since a twin of a nanosecond easily varies by more.
    """
    dearest_ns = max(own.least_ns() for own in compared)
    recur = [own.recurs(dearest_ns) for own in compared]
    if not any(recur):
        return [Pauses()] * len(compared)
    return list(map(Search.pauses, compared, recur))


def with_pauses(quiet: Estimate, own: Pauses, less: Pauses, paired: bool) -> Estimate:
    """The sustained overhead."""
    found = Estimate(quiet.baseline_ns, quiet.arm_ns + own.excess_ns - less.excess_ns, None)
    if not quiet.interval:
        return found
    low, high = quiet.interval
    if own.recur and own.excess_ns:  # a mean does not depend on which slices the quiet cost is from
        drift = drift_ns(found.baseline_ns, found.arm_ns, paired)
        low, high = quiet.overhead_ns - drift, quiet.overhead_ns + drift
    interval = low + own.low_ns - less.high_ns, high + own.high_ns - less.low_ns
    return replace(found, interval=interval)


def noting_pauses(found: Evidence, base: Pauses, head: Pauses) -> Evidence:
    own = zip(ROLES, (base, head), strict=True)
    text = "; ".join(f"in {role.upper()} it {pauses}" for role, pauses in own if pauses.recur)
    return replace(found, excess=(base.excess_ns, head.excess_ns), pauses=text or None)


def sustained_change(quiet_ns: float, change: float, base_ns: float, head_ns: float) -> float:
    """From BASE's quiet cost, the change in it, and the two excesses."""
    return (quiet_ns * (1 + change) + head_ns) / max(quiet_ns + base_ns, 1) - 1
