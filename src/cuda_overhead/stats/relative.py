"""Costs in units of the reference that ran beside them, which the machine's state hardly moves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.stats.constants import CLEARLY_LONGER, LEAST_ROUNDS, QUIET_QUANTILE, SAME_STATE
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.stats.interval import (
    Interval,
    change_between_runs,
    resampled_interval,
    resampled_quantiles,
)
from cuda_overhead.stats.series import Series


class Ratios:
    """A series' quiet slices, each over the reference beside it.

    They are those that met the fastest state, less any that hold a pause or a change of state.
    """

    def __init__(self, series: Series) -> None:
        rounds = series.referenced
        references = np.concatenate([r.references[: len(r.values)] for r in rounds])
        ratios = np.concatenate([r.values for r in rounds]) / references
        owners = np.repeat(np.arange(len(rounds)), [len(r.values) for r in rounds])

        quiet_reference = np.quantile(references, series.quantile)
        enough = np.sort(references)[:LEAST_ROUNDS].max()
        is_fast = references <= max(SAME_STATE * quiet_reference, enough)
        quiet_ratio = max(series_cost(series) / 1e9 / quiet_reference, ratios[is_fast].min())
        chosen = is_fast & (ratios <= SAME_STATE * quiet_ratio)

        self.reference = float(np.median(references[chosen]))
        self._by_round = [ratios[chosen & (owners == n)] for n in np.unique(owners[chosen])]

    def cost(self) -> float:
        return float(np.median(np.concatenate(self._by_round)))

    def resampled_costs(self, seed: int) -> NDArray[np.float64]:
        return resampled_quantiles(self._by_round, seed, 0.5)


def relative_change(base: Ratios, head: Ratios) -> tuple[float, Interval]:
    """The change between two runs on one machine, in units of the reference, and its interval."""
    ratio = head.cost() / base.cost()
    ends = [ratio, *resampled_interval(head.resampled_costs(0) / base.resampled_costs(1))]
    reference_ratio = head.reference / base.reference
    as_timed = [end * reference_ratio for end in ends]
    return ratio - 1, change_between_runs(as_timed, reference_ratio)


def two_states(every: Sequence[Series]) -> tuple[float, float] | None:
    """The reference's nanoseconds in a run's fast state and its slow one, if it had both."""
    references = [value for series in every for r in series.rounds for value in r.references]
    if not references:
        return None
    fast, slow = map(float, np.quantile(references, [every[0].quantile, 1 - QUIET_QUANTILE]) * 1e9)
    return (fast, slow) if slow > CLEARLY_LONGER * fast else None
