"""The dot chart and the histograms of a run. Places are percentages of the chart's size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuda_overhead.bench.model import Row
from cuda_overhead.output.charts import LogAxis, Tick
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.stats.series import Series
from cuda_overhead.support.units import format_target

_BINS = 32


class Dot(NamedTuple):
    row: Row
    place: float
    low: float
    high: float


@dataclass(frozen=True)
class DotChart:
    dots: list[Dot]
    ticks: list[Tick]
    target: Tick


def dot_chart(rows: Sequence[Row], target_ns: float) -> DotChart | None:
    """Place each overhead on a log axis, but for those whose interval reaches down to nothing."""
    rows = [r for r in rows if (r.overhead_ns or 0) > 0 and (r.low_ns is None or r.low_ns > 0)]
    if not rows:
        return None
    axis = LogAxis([target_ns, *(max(1, row.overhead_ns or 0) for row in rows)])
    dots = [
        Dot(r, *(axis.place(v or r.overhead_ns or 0) for v in (r.overhead_ns, r.low_ns, r.high_ns)))
        for r in rows
    ]
    return DotChart(
        dots, axis.ticks(format_target), Tick(axis.place(target_ns), format_target(target_ns))
    )


@dataclass(frozen=True)
class Histogram:
    path: str  # in a box of 100 by 30
    quiet_place: float
    quiet: float
    low: float
    high: float
    count: int
    beyond: int  # values past the right edge


def histogram(series: Series) -> Histogram:
    values = [ns for own in series.nanoseconds() for ns in own]
    low = min(values)
    high = max(float(np.quantile(values, 0.95)), low * 1.02)
    counts, _ = np.histogram(values, _BINS, (low, high))
    steps = "".join(f"V{30 - 29 * count / counts.max():.1f}h{100 / _BINS}" for count in counts)
    quiet = series_cost(series)
    place = round(100 * (quiet - low) / (high - low), 1)
    return Histogram(
        f"M0 30{steps}V30z", place, quiet, low, high, len(values), len(values) - int(counts.sum())
    )
