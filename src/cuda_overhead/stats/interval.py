"""Every interval: what the rounds show, and then an allowance for the drift that they cannot show.

The rounds' part comes from resampling whole rounds. For a median of one figure a round, the sign
test gives the same thing exactly. An interval with an allowance has no stated probability.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cuda_overhead.stats.constants import ERROR_RATE, REFERENCE_DRIFT, RESAMPLES

Interval = tuple[float, float]

_CELLS_AT_ONCE = 250_000  # limits the memory of a resampling, and has no effect on its result


def resampled_quantiles(
    rounds: Sequence[ArrayLike], seed: int, quantile: float
) -> NDArray[np.float64]:
    """A quantile of each resample of whole rounds. Equal seeds draw the same rounds.

    The values are sorted once, and a resample only weights them, so rounds may differ in length.
    """
    values = np.concatenate([np.asarray(part, dtype=float) for part in rounds])
    order = np.argsort(values, kind="stable")
    values = values[order]
    owners = np.repeat(np.arange(len(rounds)), [np.size(part) for part in rounds])[order]
    generator = np.random.default_rng(seed)
    chance = np.full(len(rounds), 1 / len(rounds))
    step = max(1, _CELLS_AT_ONCE // len(values))
    costs = []
    for done in range(0, RESAMPLES, step):
        draws = generator.multinomial(len(rounds), chance, size=min(step, RESAMPLES - done))
        ranks = draws[:, owners].cumsum(axis=1)
        last = ranks[:, -1] - 1
        position = last * quantile
        below = position.astype(int)
        lower, upper = (
            values[(ranks > rank[:, None]).argmax(axis=1)]
            for rank in (below, np.minimum(below + 1, last))
        )
        costs.append(lower + (upper - lower) * (position - below))
    return np.concatenate(costs)


def resampled_interval(figures: NDArray[np.float64]) -> Interval:
    """The middle 95% of a figure's values in the resamples."""
    low, high = np.quantile(figures, [ERROR_RATE / 2, 1 - ERROR_RATE / 2])
    return float(low), float(high)


def median_interval(values: Sequence[float], together: float = 1) -> Interval | None:
    """The sign test's interval for a median, or None if there are too few values for one.

    It assumes nothing of the distribution: a process now and then runs a case far slower than the
    others do. `together` is the number of intervals that share the error rate.
    """
    ordered = sorted(values)
    count = len(ordered)
    found, chance_outside = None, 0.0
    for dropped in range(count):
        chance_outside += 2 * math.comb(count, dropped) / 2**count
        if chance_outside > ERROR_RATE / together:
            break
        found = ordered[dropped], ordered[-1 - dropped]
    return found


def median_interval_or_range(values: Sequence[float]) -> Interval:
    """The sign test's interval, or for under six values its widest one, which is their range."""
    return median_interval(values) or (min(values), max(values))


def widened(ends: Sequence[float], allowance: float = 0) -> Interval:
    """The interval that holds all these figures, with an allowance on each end."""
    return min(ends) - allowance, max(ends) + allowance


def change_between_runs(ratios: Sequence[float], reference_ratio: float) -> Interval:
    """The interval of a change between two runs on one machine.

    `ratios` are the ends of the interval of HEAD's time over BASE's, and `reference_ratio` is the
    same ratio for the reference. Work slows down with the reference and a wait does not, so the
    interval holds the change both as it was timed and in units of the reference.
    """
    low, high = widened([*ratios, *(ratio / reference_ratio for ratio in ratios)])
    return low / (1 + REFERENCE_DRIFT) - 1, high * (1 + REFERENCE_DRIFT) - 1
