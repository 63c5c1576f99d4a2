"""Costs in units of the reference that ran beside them, which the machine's state hardly moves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.model import QUIET_QUANTILE, Series
from cuda_overhead.stats.estimate import NEAR_QUIET, resampled_quantiles, series_cost

# The allowances on each end of a change between two runs, beyond what their rounds show.
RELATIVE_DRIFT = 0.025
STATE_DRIFT = 0.15  # of the difference in the reference: a slow state slows cases unequally
_QUIET_SHARE, _NEAR = 0.25, 1.15
_SLOW_QUANTILE, _SLOW_FACTOR = 0.8, 1.25


class Relative(NamedTuple):
    cost: float
    reference_ns: float  # beside the slices that gave it
    by_round: list[NDArray[np.float64]]  # their ratios
    lag: float  # by what share of a change of state the case falls behind the reference, or leads


def _lag(values: NDArray[np.float64], references: NDArray[np.float64]) -> float:
    """It is 1 for a case that waits on a clock or a GPU, and 0 if the run met only one state."""
    fast, slow = np.quantile(references, [QUIET_QUANTILE, _SLOW_QUANTILE])
    if slow <= _SLOW_FACTOR * fast:
        return 0
    slowed = np.median(values[references >= slow]) / np.quantile(values[references <= fast], 0.25)
    return abs(1 - math.log(slowed) / math.log(np.median(references[references >= slow]) / fast))


def relative_cost(series: Series) -> Relative | None:
    """The median ratio of slices to their references. Only pairs from the fast state count if
    there are enough, so that two runs are compared in one state if both met it at all."""
    if not (rounds := series.referenced):
        return None
    values = np.concatenate([r.values for r in rounds]) * 1e9
    beside = np.concatenate([r.references[: len(r.values)] for r in rounds]) * 1e9
    owners = np.repeat(np.arange(len(rounds)), [len(r.values) for r in rounds])
    ratios, chosen = values / beside, beside <= np.quantile(beside, _QUIET_SHARE)
    fast = (beside <= NEAR_QUIET * beside.min()) & (values <= _NEAR * series_cost(series))
    # A far higher ratio means that the state ended between each reference and its slice.
    if fast.sum() >= 3 and np.median(ratios[fast]) < _SLOW_FACTOR * np.median(ratios[chosen]):
        chosen = fast
    by_round = [ratios[chosen & (owners == number)] for number in np.unique(owners[chosen])]
    cost, unit = (float(np.median(own[chosen])) for own in (ratios, beside))
    return Relative(cost, unit, by_round, _lag(values, beside))


def _resampled(found: Relative, seed: int) -> NDArray[np.float64]:
    return resampled_quantiles(found.by_round, seed, 0.5)


def relative_change(base: Relative, head: Relative) -> tuple[float, tuple[float, float]]:
    """The change between two runs on one machine, and its 95% interval."""
    ratio = head.cost / base.cost
    low, high = np.quantile(_resampled(head, 0) / _resampled(base, 1), [0.025, 0.975])
    states = abs(math.log(head.reference_ns / base.reference_ns))
    drift = math.exp(RELATIVE_DRIFT + max(STATE_DRIFT, base.lag, head.lag) * states) - 1
    return ratio - 1, (
        min(float(low), ratio) / (1 + drift) - 1,
        max(float(high), ratio) * (1 + drift) - 1,
    )


def two_states(every: Sequence[Series]) -> tuple[float, float] | None:
    """The reference's nanoseconds in a run's fast state and its slow one, if it had both."""
    references = [value for series in every for r in series.rounds for value in r.references]
    if not references:
        return None
    fast, slow = map(float, np.quantile(references, [every[0].quantile, _SLOW_QUANTILE]) * 1e9)
    return (fast, slow) if slow > _SLOW_FACTOR * fast else None
