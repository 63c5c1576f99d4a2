"""Quiet costs, and the interval of a difference between two of them. docs/method.md says why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cuda_overhead.stats.series import QUIET_QUANTILE, Series

Rounds = Sequence[Sequence[float]]

NEAR_QUIET = 1.1  # a slice within this factor of the quickest is in the fast state
_LEAST_QUANTILE = 0.005
LEAST_ROUNDS = 8
RESAMPLES = 1000

# The allowances for drift between runs, which the rounds of one run cannot show.
PAIRED_DRIFT = 0.04  # of the overhead
UNPAIRED_DRIFT = 0.08  # of each arm's whole time
LEAST_DRIFT_NS = 1.0

_CELLS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Estimate:
    baseline_ns: float
    arm_ns: float
    interval: tuple[float, float] | None  # 95%, of the overhead; None with too few rounds

    @property
    def overhead_ns(self) -> float:
        return self.arm_ns - self.baseline_ns


def quiet_quantile(references: Sequence[float]) -> float:
    """A quantile that lies well inside the machine's fast state, however rare that was in a run."""
    fast = np.mean(np.array(references) < NEAR_QUIET * np.quantile(references, 0.002))
    return round(float(np.clip(fast / 5, _LEAST_QUANTILE, QUIET_QUANTILE)), 3)


def quiet_cost(values: Sequence[float], quantile: float = QUIET_QUANTILE) -> float:
    return float(np.quantile(values, quantile))


def series_cost(series: Series) -> float:
    return quiet_cost([ns for values in series.nanoseconds() for ns in values], series.quantile)


def noise(values: Sequence[float]) -> float:
    """How far the median is above the quiet cost, as a share of it."""
    return float(np.median(values)) / quiet_cost(values) - 1


def resampled_quantiles(
    rounds: Sequence[ArrayLike], seed: int, quantile: float = QUIET_QUANTILE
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


def resampled_interval(baseline: Series, arm: Series, paired: bool) -> tuple[float, float]:
    """The 95% interval of the overhead, before the allowance for drift."""
    own = resampled_quantiles(arm.nanoseconds(), 0, arm.quantile)
    differences = own - resampled_quantiles(
        baseline.nanoseconds(), int(not paired), baseline.quantile
    )
    low, high = np.quantile(differences, [0.025, 0.975])
    return float(low), float(high)


def drift_ns(baseline_ns: float, arm_ns: float, paired: bool) -> float:
    """The allowance on each end of an overhead's interval."""
    if paired:
        return max(PAIRED_DRIFT * abs(arm_ns - baseline_ns), LEAST_DRIFT_NS)
    return max(UNPAIRED_DRIFT * (baseline_ns + arm_ns), LEAST_DRIFT_NS)


def estimate(baseline: Series, arm: Series, paired: bool) -> Estimate:
    """Compare two arms. If `paired`, the n-th round of each ran in one process."""
    baseline_ns, arm_ns = series_cost(baseline), series_cost(arm)
    if min(len(baseline.rounds), len(arm.rounds)) < LEAST_ROUNDS:
        return Estimate(baseline_ns, arm_ns, None)
    overhead = arm_ns - baseline_ns
    drift = drift_ns(baseline_ns, arm_ns, paired)
    low, high = resampled_interval(baseline, arm, paired)
    return Estimate(baseline_ns, arm_ns, (min(low, overhead) - drift, max(high, overhead) + drift))
