"""The one record type that every output format is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Column(NamedTuple):
    title: str
    numeric: bool = False


class Line(NamedTuple):
    cells: Sequence[str]
    reason: str | None = None  # shown as a note under the table
    tone: str = "plain"  # plain, bad, unsure or muted


class Section(NamedTuple):
    """A further table."""

    title: str
    columns: Sequence[Column]
    lines: Sequence[Line]


@dataclass(frozen=True)
class Report:
    # For people: the table and Markdown.
    heading: Sequence[str]
    columns: Sequence[Column]
    lines: Sequence[Line]
    summary: str
    # For programs: JSON holds `facts`, and `records` under `records_key`. CSV has a row for each
    # record, with the facts that `csv_facts` names.
    facts: Mapping[str, Any]
    records_key: str
    records: Sequence[Mapping[str, Any]]
    csv_facts: Sequence[str] = ()
    sections: Sequence[Section] = ()
    note_column: int = -1  # where the number of a line's note goes
