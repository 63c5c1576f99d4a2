"""Log axes and line charts. Places are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Tick(NamedTuple):
    place: float
    label: str


class LogAxis:
    def __init__(self, values: Iterable[float], base: float = 10) -> None:
        powers = [math.log(value, base) for value in values]
        self._base = base
        self._first = math.floor(min(powers) + 1e-9)
        self._last = max(self._first + 1, math.ceil(max(powers) - 1e-9))

    def place(self, value: float) -> float:
        power = math.log(max(value, 1e-300), self._base)
        return round(100 * min(1, max(0, (power - self._first) / (self._last - self._first))), 2)

    def ticks(self, label: Callable[[float], str]) -> list[Tick]:
        step = math.ceil((self._last - self._first) / 6)
        values = (float(self._base) ** power for power in range(self._first, self._last + 1, step))
        return [Tick(self.place(value), label(value)) for value in values]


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
    """Place the lines on a log axis. Each point comes with its x in place, and its y as a value."""
    lines = {name: [point for point in points if point.y > 0] for name, points in lines.items()}
    lines = {name: points for name, points in lines.items() if len(points) > 1}
    if not lines:
        return None
    axis = LogAxis([level, *(point.y for points in lines.values() for point in points)], base)
    placed = {
        name: [p._replace(y=round(100 - axis.place(p.y), 2)) for p in points]
        for name, points in lines.items()
    }
    y_ticks = [Tick(100 - place, text) for place, text in axis.ticks(label)]
    return LineChart(placed, x_ticks, y_ticks, Tick(100 - axis.place(level), label(level)))
