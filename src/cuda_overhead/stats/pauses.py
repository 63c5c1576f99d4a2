"""Costs that a case pays only now and then, which its quiet cost leaves out.

Such a cost is the case's own if it comes back in nearly every round, and beyond what the references
meet. A long pause stands out from the case's other slices. Short ones show only in the mean, which
the machine's state moves as much, so there the references say what the slices should have taken.
"""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cuda_overhead.model import ROLES, Series
from cuda_overhead.stats.change import Evidence, median_interval
from cuda_overhead.stats.estimate import NEAR_QUIET, Estimate, series_cost
from cuda_overhead.support.units import describe_pause

# The least shares of a case's time. The machine's state alone gives short ones up to 10%.
LEAST_LONG, LEAST_SHORT = 0.03, 0.15
# A twin of a nanosecond easily varies by more, above all if each call is timed by itself.
_LEAST_OF_DEAREST = LEAST_LONG, 0.05
LEAST_ROUNDS_SEEN = 3
_BASE_QUANTILE = 0.2
_LEAST_DIPS, _LEAST_DIP_SHARE = 8, 0.02
_FAR = 1.25  # a watch so much dearer than the ordinary slices pauses in nearly all of its own
_JOINING = 0.25  # in references: more than it costs an iteration that a watch joins many loops
_STALL = 2.5  # a slice that takes so many times the usual was held up, and not just in a slow state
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


class _Kind(NamedTuple):
    """Long pauses, or short ones."""

    recur: bool
    suspected: bool  # half of the rounds have it
    slices_ns: list[Floats]  # each round's slices' excess, per iteration


def stall_share(every: Iterable[Series]) -> float:
    """How much time interruptions add to the references in a typical round of a run."""
    by_round: dict[int | None, list[float]] = defaultdict(list)
    for round_ in (round_ for series in every for round_ in series.referenced):
        by_round[round_.number] += round_.references
    shares = [sum(v) / np.minimum(v, _STALL * np.median(v)).sum() - 1 for v in by_round.values()]
    return float(np.median(shares)) if shares else 0


def _spread(values: Sequence[float]) -> tuple[float, float]:
    return median_interval(values, 1) or (min(values), max(values))


def _dip_ns(values: Sequence[Floats], beside: Sequence[Floats], unit: float) -> float | None:
    """The cost of a watch's slices with no pause, where so few have none that no quantile shows it.

    Such a slice is far quicker than both of its neighbours, though the machine was fast throughout.
    """
    dips, looked = [], 0
    for own, references in zip(values, beside, strict=True):
        fast = sliding_window_view(references < NEAR_QUIET * unit, 4).all(axis=1)
        before, middle, after = sliding_window_view(own, 3)[:-1][fast].T
        dips += list(middle[middle * (1 + LEAST_SHORT) < np.minimum(before, after)])
        looked += len(middle)
    is_common = len(dips) >= max(_LEAST_DIPS, _LEAST_DIP_SHARE * looked)
    return float(np.median(dips)) if is_common else None


def _floor(values: Floats, beside: Floats, quantile: float) -> tuple[float, float, float]:
    """The quiet cost, the quiet reference, and the ratio of a slice with no pause to its own."""
    quiet, unit = (float(np.quantile(own, quantile)) for own in (values, beside))
    # The first is too low if slices outlast the state that their reference saw, and the second
    # if the fast state was rare.
    return quiet, unit, max(float(np.quantile(values / beside, _BASE_QUANTILE)), quiet / unit)


def _unwatched_floor(series: Series) -> tuple[float, float, float]:
    pairs = [pair for r in series.referenced for pair in zip(r.values, r.references, strict=False)]
    values, beside = np.transpose(pairs) * 1e9
    return _floor(values, beside, series.quantile)


class Search:
    """One series' slices: those of its watch if it has one. `stalls` is its run's stall_share()."""

    def __init__(self, series: Series, stalls: float) -> None:
        rounds = [r for r in series.referenced if len(r.watch or r.values) >= 5]
        rounds = [r for r in rounds if r.watch] or rounds  # a diff stops watching a steady case
        self.kinds: list[_Kind] = []
        self.quiet_ns = 0.0
        if len(rounds) < LEAST_ROUNDS_SEEN:
            return
        values = [np.array(r.watch or r.values) * 1e9 for r in rounds]
        beside = [
            np.array(r.references[-len(v) :]) * 1e9 for r, v in zip(rounds, values, strict=True)
        ]
        beside = [np.minimum(own, _STALL * np.median(own)) for own in beside]
        quiet, unit, base = _floor(np.concatenate(values), np.concatenate(beside), series.quantile)
        if rounds[0].watch:
            dip = _dip_ns(values, beside, unit)
            if dip and dip * NEAR_QUIET < base * unit:
                quiet, base = dip, dip / unit
            # An ordinary slice calls the case afresh, so it may end before a count reaches a pause.
            fresh, _, fresh_base = _unwatched_floor(series)
            if quiet > _FAR * fresh and base > max(_FAR * fresh_base, fresh_base + _JOINING):
                quiet, base = fresh, fresh_base
        usual = [np.median(own) for own in values]
        long = [(own > _STALL * u) * (own - u) for own, u in zip(values, usual, strict=True)]
        short = [v - own - base * b for v, own, b in zip(values, long, beside, strict=True)]

        # Short pauses are taken to be work, which a slow state lengthens as it does the reference.
        slowed = [
            np.minimum(s, base * b) * (1 - unit / b) for s, b in zip(short, beside, strict=True)
        ]

        def kind(excess: list[Floats], least: float, levels: Sequence[float]) -> _Kind:
            shares = [own.mean() / level for own, level in zip(excess, levels, strict=True)]
            recur = _spread(shares)[0] >= least + 2 * stalls
            return _Kind(recur, statistics.median_high(shares) >= least, excess)

        self.kinds = [
            kind([own - stalls * u for own, u in zip(long, usual, strict=True)], LEAST_LONG, usual),
            kind(list(map(np.subtract, short, slowed)), LEAST_SHORT, [base * unit] * len(rounds)),
        ]
        self.quiet_ns, self._watched, self._usual = quiet, bool(rounds[0].watch), usual
        self._loops = [r.watch_loops or r.loops for r in rounds]
        # A slow state lengthens a pause that is work, so the figure is from the fastest rounds.
        order = np.argsort([own.mean() for own in beside])
        self._fastest = order[: max(LEAST_ROUNDS_SEEN, len(rounds) // 3)]
        # The quiet cost is above the watch's if the values are long, or missed the fast state.
        self._held = max(0, series_cost(series) - quiet)

    def is_steady(self) -> bool:
        return bool(self.kinds) and not any(kind.suspected for kind in self.kinds)

    def pauses(self, counted: Sequence[bool]) -> Pauses:
        if not (kinds := list(itertools.compress(self.kinds, counted))):
            return Pauses()
        slices = [
            np.sum(parts, axis=0) for parts in zip(*(k.slices_ns for k in kinds), strict=True)
        ]
        means = [float(own.mean()) for own in slices]
        if (excess := statistics.median(means[index] for index in self._fastest)) <= 0:
            return Pauses()
        # A typical pause: half of the excess lies in slices with more.
        sizes = np.sort(np.concatenate([slices[i] * self._loops[i] for i in self._fastest]).clip(0))
        length = float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
        # Every round may hold the same whole number of pauses, and be short by almost one.
        one_more = length / min(len(own) * n for own, n in zip(slices, self._loops, strict=True))
        low, high = _spread(means)
        figures = excess, min(low, excess) - one_more, max(high, excess) + one_more, *means
        added, low, high, *by_round = (max(0.0, float(ns - self._held)) for ns in figures)
        every = max(1, round(float(f"{length / excess:.2g}")))
        return Pauses(any(k.recur for k in kinds), added, low, high, length, every, by_round)

    def unsteady_ns(self) -> float:
        """The mean excess of a watch in which long stalls come often, but not in every round."""
        if not (self.kinds and self._watched):
            return 0
        means = [float(own.mean()) for own in self.kinds[0].slices_ns]
        stalled = sum(mean > usual for mean, usual in zip(means, self._usual, strict=True))
        return statistics.fmean(means) if stalled >= max(2, len(means) / 4) else 0


def find_pauses(*compared: Search) -> list[Pauses]:
    """A kind that recurs in one counts in all: in another it may be only just too small to tell."""
    dearest = max(own.quiet_ns for own in compared)
    kinds = zip(*(own.kinds for own in compared if own.kinds), strict=True)
    counted = [
        any(k.recur and np.concatenate(k.slices_ns).mean() >= least * dearest for k in kind)
        for kind, least in zip(kinds, _LEAST_OF_DEAREST, strict=False)
    ]
    return [own.pauses(counted) for own in compared]


def with_pauses(quiet: Estimate, own: Pauses, less: Pauses) -> Estimate:
    """The sustained overhead."""
    interval = quiet.interval and (
        quiet.interval[0] + own.low_ns - less.high_ns,
        quiet.interval[1] + own.high_ns - less.low_ns,
    )
    return Estimate(quiet.baseline_ns, quiet.arm_ns + own.excess_ns - less.excess_ns, interval)


def noting_pauses(found: Evidence, base: Pauses, head: Pauses) -> Evidence:
    own = zip(ROLES, (base, head), strict=True)
    text = "; ".join(f"in {role.upper()} it {pauses}" for role, pauses in own if pauses.recur)
    return replace(found, excess=(base.excess_ns, head.excess_ns), pauses=text or None)


def sustained_change(quiet_ns: float, change: float, base_ns: float, head_ns: float) -> float:
    """From BASE's quiet cost, the change in it, and the two excesses."""
    return (quiet_ns * (1 + change) + head_ns) / max(quiet_ns + base_ns, 1) - 1
