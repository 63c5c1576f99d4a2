"""Durations as people type and read them."""

import math
import re
from collections.abc import Sequence

_NANOSECONDS = {"ns": 1, "us": 1e3, "µs": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9}


def parse_ns(text: str) -> float:
    """Read a duration such as 1us. A bare number is refused, since its unit would be a guess."""
    match = re.fullmatch(
        r"\s*((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)\s*([^\W\d]+)\s*", text.lower()
    )
    if match and match[2] in _NANOSECONDS:
        value = round(float(match[1]) * _NANOSECONDS[match[2]], 6)
        if 0 < value < math.inf:
            return value
    raise ValueError(f"{text!r} is not a positive time with a unit. Write 500ns, 1us or 1.5ms")


def unit_for(ns: float) -> tuple[str, float]:
    for unit in ("s", "ms", "µs"):
        if abs(ns) >= 0.9995 * _NANOSECONDS[unit]:
            return unit, _NANOSECONDS[unit]
    return "ns", 1


def _digits(value: float, unit: str) -> str:
    decimals = 0 if abs(value) >= 99.95 else 1 if abs(value) >= 9.995 or unit == "ns" else 2
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def format_ns(ns: float | None) -> str:
    if ns is None:
        return ""
    unit, scale = unit_for(ns)
    return f"{_digits(ns / scale, unit)} {unit}"


def format_range(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    unit, scale = unit_for(max(abs(low), abs(high)))
    return f"{_digits(low / scale, unit)} to {_digits(high / scale, unit)} {unit}"


def format_target(ns: float) -> str:
    unit, scale = unit_for(ns)
    return f"{ns / scale:g} {unit}"


def dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))


def describe_pause(length_ns: float, every: int) -> str:
    return f"pauses for {format_ns(length_ns)} about once in {every:,} iterations"
