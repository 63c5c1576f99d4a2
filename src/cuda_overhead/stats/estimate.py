"""Quiet costs, and the difference between two of them. docs/method.md says why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuda_overhead.stats.constants import (
    DRIFT,
    LEAST_NS,
    LEAST_QUANTILE,
    LEAST_ROUNDS,
    QUIET_QUANTILE,
    SAME_STATE,
    UNPAIRED_DRIFT,
)
from cuda_overhead.stats.interval import Interval, resampled_interval, resampled_quantiles, widened
from cuda_overhead.stats.series import Series


@dataclass(frozen=True)
class Estimate:
    baseline_ns: float
    arm_ns: float
    interval: Interval | None  # of the overhead, with its allowance; None with too few rounds

    @property
    def overhead_ns(self) -> float:
        return self.arm_ns - self.baseline_ns


def quiet_quantile(references: Sequence[float]) -> float:
    """A quantile that lies well inside the machine's fast state, however rare that was in a run.

    It is the usual one if the machine was fast for half of the time, and in proportion below that.
    """
    is_fast = np.array(references) < SAME_STATE * np.quantile(references, LEAST_QUANTILE)
    quantile = QUIET_QUANTILE * min(1.0, 2 * float(is_fast.mean()))
    return round(max(quantile, LEAST_QUANTILE), 3)


def quiet_cost(values: Sequence[float], quantile: float = QUIET_QUANTILE) -> float:
    return float(np.quantile(values, quantile))


def series_cost(series: Series) -> float:
    return quiet_cost([ns for values in series.nanoseconds() for ns in values], series.quantile)


def noise(values: Sequence[float]) -> float:
    """How far the median is above the quiet cost, as a share of it."""
    return float(np.median(values)) / quiet_cost(values) - 1


def drift_ns(baseline_ns: float, arm_ns: float, paired: bool) -> float:
    """The allowance on each end of an overhead's interval."""
    if paired:
        return max(DRIFT * abs(arm_ns - baseline_ns), LEAST_NS)
    return max(UNPAIRED_DRIFT * (baseline_ns + arm_ns), LEAST_NS)


def estimate(baseline: Series, arm: Series, paired: bool) -> Estimate:
    """Compare two arms. If `paired`, the n-th round of each ran in one process."""
    baseline_ns, arm_ns = series_cost(baseline), series_cost(arm)
    if min(len(baseline.rounds), len(arm.rounds)) < LEAST_ROUNDS:
        return Estimate(baseline_ns, arm_ns, None)
    arms = resampled_quantiles(arm.nanoseconds(), 0, arm.quantile)
    baselines = resampled_quantiles(baseline.nanoseconds(), 0 if paired else 1, baseline.quantile)
    ends = [arm_ns - baseline_ns, *resampled_interval(arms - baselines)]
    return Estimate(baseline_ns, arm_ns, widened(ends, drift_ns(baseline_ns, arm_ns, paired)))
