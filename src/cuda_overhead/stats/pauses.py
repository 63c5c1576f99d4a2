"""Costs that a case pays only now and then, which its quiet cost leaves out.

A stretch of running holds every pause, so they are the excess of its mean over the quiet cost.
That excess is the case's own if it comes back in nearly every round. docs/method.md says more.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.stats.constants import (
    CLEARLY_LONGER,
    INTERRUPTION_MARGIN,
    JOINING_COST,
    LEAST_PAUSE_ROUNDS,
    LEAST_RAISED,
    LEAST_SLICES,
    LEAST_STALLED,
    QUIET_QUANTILE,
    SAME_STATE,
    SOME_ROUNDS,
    STALL,
    STEEPEST_SLOWDOWN,
)
from cuda_overhead.stats.estimate import Estimate, drift_ns, series_cost
from cuda_overhead.stats.interval import median_interval_or_range, widened
from cuda_overhead.stats.series import Round, Series
from cuda_overhead.support.units import describe_pause

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Pauses:
    """What pauses add to one series."""

    recur: bool = False  # if not, the excess may be noise
    excess_ns: float = 0  # what they add to the quiet cost of an iteration
    low_ns: float = 0
    high_ns: float = 0
    length_ns: float = 0  # of a typical one
    every: int = 0  # iterations
    by_round: Mapping[int | None, float] = field(default_factory=dict)  # the excess, by number

    def __str__(self) -> str:
        return describe_pause(self.length_ns, self.every)


class _Stretch(NamedTuple):
    """One round's running of a case. Times are in nanoseconds an iteration."""

    number: int | None
    stalls_ns: float  # what its stalled slices add
    raised_ns: float  # what its raised slices add, with those
    excess_ns: float  # of its mean over the floor
    floor_ns: float  # the cost of its slices with no pause
    slowdown: float  # of the machine, in the state that the floor is from
    mean_reference: float
    iterations: int
    sizes_ns: Floats  # each slice's whole time above the floor

    def margin(self, largest_ns: float, stalls: float) -> float:
        """By what share of a cost it passes either limit. Below zero, it shows no pause."""
        cost = max(largest_ns, self.floor_ns)
        stalled = self.stalls_ns / cost - LEAST_STALLED
        raised = self.raised_ns / cost - LEAST_RAISED
        return max(stalled, raised) - INTERRUPTION_MARGIN * stalls


def stall_share(every: Iterable[Series]) -> float:
    """How much time interruptions add to the references in a typical round of a run."""
    by_round: dict[int | None, list[float]] = defaultdict(list)
    for round_ in (round_ for series in every for round_ in series.referenced):
        by_round[round_.number] += round_.references
    shares = [sum(v) / np.minimum(v, STALL * np.median(v)).sum() - 1 for v in by_round.values()]
    return float(np.median(shares)) if shares else 0


def _low(values: Floats) -> float:
    """The value at the quiet quantile, with no interpolation."""
    return float(np.sort(values)[int(QUIET_QUANTILE * len(values))])


def _stretch(round_: Round, watched: bool, quiet_ns: float, unit: float, stalls: float) -> _Stretch:
    """Take a round's watch or slices apart. `unit` is the reference beside the quiet cost.

    Stalls count wherever they come. The rest of the mean is from the slices that met the
    stretch's fastest state, since a slow state would look like many short pauses.
    """
    count = len(round_.values)
    slices = np.array(round_.watch if watched else round_.values) * 1e9
    beside = np.array(round_.references[count:] if watched else round_.references[:count]) * 1e9
    usual = statistics.median(slices.tolist())
    level = _low(beside)
    stalled = np.where(slices > STALL * usual, slices - usual, 0)
    stalls_ns = float(stalled.mean()) - stalls * usual
    is_fastest = (level / SAME_STATE < beside) & (beside < level * SAME_STATE)
    rest = (slices - stalled)[is_fastest]
    slowdown = max(1.0, level / unit)
    # If nearly all of its own slices hold a pause, the quiet cost may still show one without.
    floor = min(_low(rest), (quiet_ns + JOINING_COST * unit) * slowdown**STEEPEST_SLOWDOWN)
    step = (CLEARLY_LONGER - 1) * min(floor, quiet_ns)
    raised = np.where(rest - floor > step, rest - floor, 0)
    loops = round_.watch_loops if watched else round_.loops
    return _Stretch(
        round_.number,
        stalls_ns,
        stalls_ns + float(raised.mean()),
        stalls_ns + float(rest.mean()) - floor,
        floor,
        slowdown,
        float(np.minimum(beside, STALL * level).mean()),
        max(1, loops * len(slices)),
        np.where(is_fastest, slices - floor, stalled).clip(0) * loops,
    )


def _stretches(series: Series, watched: bool, stalls: float) -> list[_Stretch]:
    rounds = [r for r in series.referenced if len(r.watch if watched else r.values) >= LEAST_SLICES]
    if not rounds:
        return []
    references = [ns for r in series.referenced for ns in r.references[: len(r.values)]]
    unit = float(np.quantile(references, series.quantile)) * 1e9
    quiet_ns = series_cost(series)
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
        self._watched = sum(watches) >= LEAST_PAUSE_ROUNDS and watches[-1]
        stretches = _stretches(series, self._watched, stalls)
        self._stretches = stretches if len(stretches) >= LEAST_PAUSE_ROUNDS else []
        self.quiet_ns = series_cost(series)
        self._stalls = stalls

    def least_ns(self) -> float:
        """What an iteration costs with no pause. Long values hold some in their quiet cost."""
        return min([self.quiet_ns, *(own.floor_ns for own in self._stretches)])

    def recurs(self, largest_ns: float) -> bool:
        """Whether so many stretches show a pause that the median one surely does."""
        margins = [own.margin(largest_ns, self._stalls) for own in self._stretches]
        return bool(margins) and median_interval_or_range(margins)[0] >= 0

    def _added_ns(self, own: _Stretch) -> float:
        """Its excess, less what the quiet cost holds of that."""
        return own.excess_ns - max(0.0, self.quiet_ns - own.floor_ns)

    def pauses(self, recur: bool) -> Pauses:
        """Measure the excess, whether or not it recurs."""
        # A slow state lengthens a pause that is work, so the figure is from the fastest rounds.
        fastest = sorted(self._stretches, key=lambda own: own.mean_reference)
        fastest = fastest[: max(LEAST_PAUSE_ROUNDS, int(SOME_ROUNDS * len(fastest)))]
        whole = statistics.median(own.excess_ns for own in fastest) if fastest else 0
        if whole <= 0:
            return Pauses()
        # A typical pause: half of the excess lies in slices with more.
        sizes = np.sort(np.concatenate([own.sizes_ns for own in fastest]))
        length = float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
        every = max(1, round(float(f"{length / whole:.2g}")))

        excess = statistics.median(map(self._added_ns, fastest))
        added = [self._added_ns(own) for own in self._stretches]
        at_best_speed = excess / statistics.median(own.slowdown for own in fastest)
        # Every round may hold the same whole number of pauses, and be short by almost one.
        one_pause = length / min(own.iterations for own in self._stretches)
        low, high = widened([excess, at_best_speed, *median_interval_or_range(added)], one_pause)
        by_round = {own.number: max(0.0, self._added_ns(own)) for own in self._stretches}
        return Pauses(
            recur, max(0.0, excess), max(0.0, low), max(0.0, high), length, every, by_round
        )

    def unsteady_ns(self) -> float:
        """The mean excess of watches that stalls often double, though not in every round."""
        stretches = self._stretches if self._watched else []
        doubled = sum(own.stalls_ns > own.floor_ns for own in stretches)
        is_often = doubled > 1 and doubled >= SOME_ROUNDS * len(stretches)
        return statistics.fmean(own.stalls_ns for own in stretches) if is_often else 0


def find_pauses(*compared: Search) -> list[Pauses]:
    """The pauses of each of some series that are compared.

    If they recur in one, they count in all: in another they may be only just too small to tell.
    The limits are shares of the largest cost, since a twin of a nanosecond easily varies by more.
    """
    largest_ns = max(own.least_ns() for own in compared)
    recur = [own.recurs(largest_ns) for own in compared]
    if not any(recur):
        return [Pauses()] * len(compared)
    return list(map(Search.pauses, compared, recur))


def with_pauses(quiet: Estimate, own: Pauses, less: Pauses, paired: bool) -> Estimate:
    """The sustained overhead: the quiet one, with its own pauses and less its baseline's."""
    found = Estimate(quiet.baseline_ns, quiet.arm_ns + own.excess_ns - less.excess_ns, None)
    if not quiet.interval:
        return found
    low, high = quiet.interval
    if own.recur and own.excess_ns:  # a mean does not depend on which slices the quiet cost is from
        drift = drift_ns(found.baseline_ns, found.arm_ns, paired)
        low, high = widened([quiet.overhead_ns], drift)
    interval = low + own.low_ns - less.high_ns, high + own.high_ns - less.low_ns
    return replace(found, interval=interval)
