"""Tables that sort and filter, from records."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cuda_overhead.report.diff import percent
from cuda_overhead.units import format_ns


class Field(NamedTuple):
    title: str
    key: str
    show: Callable[[float], str] | None = None  # only numbers have one


class Cell(NamedTuple):
    text: str
    number: float | None = None


@dataclass(frozen=True)
class Table:
    title: str
    fields: Sequence[Field]
    rows: list[list[Cell]]
    left_out: int


def count(value: float) -> str:
    return f"{value:,.0f}"


def share(value: float) -> str:
    return f"{value:.0%}"


def seconds(value: float) -> str:
    return format_ns(value * 1e9)


def times(*titles_and_keys: str) -> list[Field]:
    pairs = zip(titles_and_keys[::2], titles_and_keys[1::2], strict=True)
    return [Field(title, key, format_ns) for title, key in pairs]


def changes(*keys: str) -> list[Field]:
    return [Field(key, key, percent) for key in keys]


def _cell(field: Field, value: Any) -> Cell:
    if value is None:
        return Cell("")
    if field.show:
        if not math.isfinite(value):
            raise ValueError(f"{field.key} is not finite")
        return Cell(field.show(value), float(f"{value:.5g}"))
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    return Cell((" / ".join(value) if isinstance(value, list | tuple) else str(value))[:300])


def table(
    title: str, fields: Sequence[Field], records: Sequence[Mapping[str, Any]], limit: int
) -> Table:
    """Columns with nothing in them are left out."""
    fields = [f for f in fields if any(record.get(f.key) not in (None, "") for record in records)]
    rows = [[_cell(field, record.get(field.key)) for field in fields] for record in records[:limit]]
    return Table(title, fields, rows, max(0, len(records) - limit))
