"""Where the marks of each chart go. Places are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuda_overhead.bench.model import Row
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.stats.series import Series
from cuda_overhead.support.units import format_target

_BINS = 32


class Tick(NamedTuple):
    place: float
    label: str


class LogAxis:
    def __init__(self, values: Iterable[float], base: float = 10) -> None:
        powers = [math.log(value, base) for value in values]
        self._base, self._first = base, math.floor(min(powers) + 1e-9)
        self._last = max(self._first + 1, math.ceil(max(powers) - 1e-9))

    def place(self, value: float) -> float:
        power = math.log(max(value, 1e-300), self._base)
        return round(100 * min(1, max(0, (power - self._first) / (self._last - self._first))), 2)

    def ticks(self, label: Callable[[float], str]) -> list[Tick]:
        step = math.ceil((self._last - self._first) / 6)
        values = (float(self._base) ** power for power in range(self._first, self._last + 1, step))
        return [Tick(self.place(value), label(value)) for value in values]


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
    """An overhead whose interval reaches down to nothing has no place on a log axis."""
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


class Point(NamedTuple):
    x: float
    y: float
    label: str
    marked: bool = False


@dataclass(frozen=True)
class LineChart:
    lines: dict[str, list[Point]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    level: Tick  # the line that the others are judged against


def line_chart(
    lines: Mapping[str, Sequence[Point]],
    x_ticks: list[Tick],
    level: float,
    label: Callable[[float], str],
    base: float,
) -> LineChart | None:
    """The points come with their x in place already, and their y as a value."""
    lines = {name: [point for point in points if point.y > 0] for name, points in lines.items()}
    if not (lines := {name: points for name, points in lines.items() if len(points) > 1}):
        return None
    axis = LogAxis([level, *(point.y for points in lines.values() for point in points)], base)
    placed = {
        name: [p._replace(y=round(100 - axis.place(p.y), 2)) for p in points]
        for name, points in lines.items()
    }
    y_ticks = [Tick(100 - place, text) for place, text in axis.ticks(label)]
    return LineChart(placed, x_ticks, y_ticks, Tick(100 - axis.place(level), label(level)))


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
    low = min(values := [ns for own in series.nanoseconds() for ns in own])
    high = max(float(np.quantile(values, 0.95)), low * 1.02)
    counts, _ = np.histogram(values, _BINS, (low, high))
    steps = "".join(f"V{30 - 29 * count / counts.max():.1f}h{100 / _BINS}" for count in counts)
    quiet = series_cost(series)
    place = round(100 * (quiet - low) / (high - low), 1)
    return Histogram(
        f"M0 30{steps}V30z", place, quiet, low, high, len(values), len(values) - int(counts.sum())
    )
