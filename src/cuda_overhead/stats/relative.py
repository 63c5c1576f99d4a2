"""Costs in units of the reference that ran beside them, which the machine's state hardly moves."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.stats.estimate import NEAR_QUIET, resampled_quantiles, series_cost
from cuda_overhead.stats.series import QUIET_QUANTILE, Series

# The allowances on each end of a change between two runs, beyond what their rounds show.
FAST_DRIFT, SLOW_DRIFT = 0.02, 0.06  # by the state that they are compared in
STATE_DRIFT = 0.15  # of the difference in their references: a slow state slows cases unequally
_NEAR, _SAME_STATE = 1.15, 1.08
_SLOW_QUANTILE, _SLOW_FACTOR = 0.8, 1.25
_LEAST_FAST, _LEAST_SHARED = 5, 8
_QUARTILES_TO_95 = 1.96 / 1.349
Chosen = NDArray[np.bool_]


class Ratios:
    """Each value of a series over the reference beside it."""

    def __init__(self, series: Series) -> None:
        rounds = series.referenced
        self._values = np.concatenate([r.values for r in rounds])
        self.beside = np.concatenate([r.references[: len(r.values)] for r in rounds])
        self._owners = np.repeat(np.arange(len(rounds)), [len(r.values) for r in rounds])
        self._ratios = self._values / self.beside
        self.quickest = self.beside <= np.quantile(self.beside, 0.25)
        is_quiet = self._values * 1e9 <= _NEAR * series_cost(series)
        fast = (self.beside <= NEAR_QUIET * self.beside.min()) & is_quiet
        # A far higher ratio means that the state ended between each reference and its slice.
        self.has_fast = bool(
            fast.sum() >= _LEAST_FAST and self.cost(fast) < _SLOW_FACTOR * self.cost(self.quickest)
        )
        # The quiet cost leaves out the slices that hold a pause, and so must this.
        level = series_cost(series) / 1e9 / np.quantile(self.beside, series.quantile)
        clear = self.quickest & (self._ratios < _SLOW_FACTOR * level)
        self.quickest = fast if self.has_fast else clear if clear.any() else self.quickest

    def cost(self, chosen: Chosen | None = None) -> float:
        """By default, that in the fast state."""
        return float(np.median(self._ratios[self.quickest if chosen is None else chosen]))

    def near(self, reference: float) -> Chosen:
        return (reference / _SAME_STATE < self.beside) & (self.beside < reference * _SAME_STATE)

    def resampled(self, chosen: Chosen, seed: int) -> NDArray[np.float64]:
        owners = self._owners[chosen]
        return resampled_quantiles(
            [self._ratios[chosen][owners == n] for n in set(owners)], seed, 0.5
        )

    def lag(self) -> float | None:
        """By what share of a change of state the case falls behind the reference, or leads it.

        It is 1 for a case that waits on a clock or a GPU, and None if the run met only one state.
        """
        fast, slow = np.quantile(self.beside, [QUIET_QUANTILE, _SLOW_QUANTILE])
        if slow <= _SLOW_FACTOR * fast:
            return None
        quick, late = self._values[self.beside <= fast], self.beside >= slow
        slowed = np.median(self._values[late]) / np.quantile(quick, 0.25)
        return abs(1 - math.log(slowed) / math.log(np.median(self.beside[late]) / fast))


def _one_state(base: Ratios, head: Ratios) -> tuple[Chosen, Chosen, float]:
    """Slices of both from the fast state, else from any that both met, and the allowance for it."""
    close = abs(math.log(base.beside.min() / head.beside.min())) < math.log(_NEAR)
    if base.has_fast and head.has_fast and close:
        return base.quickest, head.quickest, FAST_DRIFT
    levels = np.quantile(np.append(base.beside, head.beside), np.linspace(0.1, 0.9, 9))
    shared, level = max((min(base.near(ns).sum(), head.near(ns).sum()), ns) for ns in levels)
    if shared >= _LEAST_SHARED:
        return base.near(level), head.near(level), SLOW_DRIFT
    return base.quickest, head.quickest, FAST_DRIFT


def relative_change(base: Ratios, head: Ratios) -> tuple[float, tuple[float, float]]:
    """The change between two runs on one machine, and its 95% interval."""
    before, after, drift = _one_state(base, head)
    ratio = head.cost(after) / base.cost(before)
    # A median of few values resamples with long tails, so the width is scaled from the quartiles.
    low, high = np.log(
        np.quantile(head.resampled(after, 0) / base.resampled(before, 1), [0.25, 0.75])
    )
    shift = float(np.median(head.beside[after]) / np.median(base.beside[before]))
    apart, lags = abs(math.log(shift)), [own.lag() for own in (base, head)]
    lag = max(STATE_DRIFT, *(own or 0 for own in lags))
    wider = math.exp(_QUARTILES_TO_95 * (high - low) + drift + lag * apart)
    # With one state each, nothing shows whether the case follows the reference or a clock.
    is_unknown = lags == [None, None] and apart > math.log(_NEAR)
    either = ratio, ratio * shift if is_unknown else ratio
    return ratio - 1, (min(either) / wider - 1, max(either) * wider - 1)


def two_states(every: Sequence[Series]) -> tuple[float, float] | None:
    """The reference's nanoseconds in a run's fast state and its slow one, if it had both."""
    references = [value for series in every for r in series.rounds for value in r.references]
    if not references:
        return None
    fast, slow = map(float, np.quantile(references, [every[0].quantile, _SLOW_QUANTILE]) * 1e9)
    return (fast, slow) if slow > _SLOW_FACTOR * fast else None
