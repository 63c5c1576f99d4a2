"""A sweep's CSV file. It is read again before each save, so edits and other sweeps are kept."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.support import text_files
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.escaping import spreadsheet
from cuda_overhead.support.records import Record
from cuda_overhead.support.safe_writes import exclusive, replace_files, require_writable

_RESTORE = "Correct it, or go back to the .bak file"


@dataclass(frozen=True)
class Layout:
    format: str  # every row has it in its first column: the kind of sweep, and a version
    columns: Sequence[str]
    numbers: frozenset[str]
    optional: Sequence[str] = ()  # columns that a file gains once a row has them


@dataclass(frozen=True)
class _Contents:
    title: list[list[str]]  # what someone typed above the header
    header: list[str]
    records: list[Record]


class Database:
    def __init__(self, path: Path, layout: Layout) -> None:
        self.path = path
        self._layout = layout

    def open(self) -> list[Record]:
        """Refuse a file that cannot be read or written now, and not after the first step."""
        require_writable(self.path)
        return self.read()

    def read(self) -> list[Record]:
        return self._read().records

    def fits(self) -> bool:
        """Whether the file is of this kind of sweep, by its first row or else by its columns."""
        _, header, rows = self._split(text_files.read_text(self.path))
        if not rows:
            return set(self._layout.columns) <= set(header)
        found = "".join(rows[0][1][header.index("format") :][:1]).strip()
        return found.rpartition("-")[0] == self._layout.format.rpartition("-")[0]

    def save(self, records: Iterable[Record], replaces: Callable[[Record], bool]) -> None:
        """Add records, in place of those for which `replaces` is true."""
        with exclusive([self.path]):
            old = self._read()
            kept = [record for record in old.records if not replaces(record)]
            writer = csv.writer(text := io.StringIO(), lineterminator="\n")
            rows = [*kept, *records]
            gained = any(row.get(column) for row in rows for column in self._layout.optional)
            header = list(dict.fromkeys([*old.header, *(self._layout.optional if gained else ())]))
            writer.writerows([*old.title, header])
            for record in rows:
                filled = {**record, "format": self._layout.format}
                writer.writerow(_cell(filled.get(column)) for column in header)
            replace_files({self.path: text.getvalue().encode()})

    def _read(self) -> _Contents:
        columns = ["format", *self._layout.columns]
        text = text_files.read_text(self.path) if self.path.exists() else ""
        if not text.strip():
            return _Contents([], columns, [])
        title, header, rows = self._split(text)
        if "format" in header:
            for line, cells in rows:
                self._check_format(line, (cells[header.index("format") :] or [""])[0].strip())
        if missing := [column for column in columns if column not in header]:
            raise self._refuse(f"it lacks the column {missing[0]}. {_RESTORE}")
        records = []
        for line, cells in rows:
            if len(cells) < max(map(header.index, columns[:-1])) + 1 or any(cells[len(header) :]):
                raise self._refuse(
                    f"line {line} has {len(cells)} cells for {len(header)} columns. {_RESTORE}"
                )
            padded = [*map(_text, cells), *[""] * len(header)]
            records.append((line, dict(zip(header, padded, strict=False))))
        return _Contents(title, header, self._with_numbers(records))

    def _split(self, text: str) -> tuple[list[list[str]], list[str], list[tuple[int, list[str]]]]:
        delimiters = (
            text_files.delimiter_beside("format", line) for line in text.split("\n", 200)[:200]
        )
        for delimiter in dict.fromkeys(filter(None, delimiters)):
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            try:
                rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
            except csv.Error:
                continue
            for index, (_, cells) in enumerate(rows[:20]):
                names = [cell.strip().lower().replace(" ", "_") for cell in cells]
                if len(names) > 3 and "format" in names:
                    known = ("format", *self._layout.columns, *self._layout.optional)
                    header = [n if n in known else c for n, c in zip(names, cells, strict=True)]
                    # A spreadsheet's unnamed columns need names of their own to keep their cells.
                    header = [
                        n if n.strip() and n not in header[:i] else f"column_{i + 1}"
                        for i, n in enumerate(header)
                    ]
                    title = [row for _, row in rows[:index] if not row[0].startswith("sep=")]
                    return title, header, [row for row in rows[index + 1 :] if row[1] != cells]
        raise self._refuse("it has no header of a sweep database. Name such a file, or a new one")

    def _check_format(self, line: int, found: str) -> None:
        if found == self._layout.format:
            return
        kind, own_kind = (text.rpartition("-")[0] for text in (found, self._layout.format))
        remedy = (
            "Upgrade cuda-overhead" if kind == own_kind else "Remove the line, or name another file"
        )
        raise self._refuse(
            f"line {line} has the format {found[:30]!r}, not {self._layout.format}. {remedy}"
        )

    def _with_numbers(self, records: list[tuple[int, Record]]) -> list[Record]:
        numbers = self._layout.numbers
        marks = text_files.decimal_marks(
            record[column] for _, record in records for column in numbers
        )
        for line, record in records:
            for column in numbers:
                text = record[column]
                values = {text_files.parse_number(text, mark) for mark in marks} if text else {None}
                if text and (len(values) != 1 or None in values):
                    problem = (
                        "is ambiguous" if len(values) == 2 else "is not a number like the others"
                    )
                    raise self._refuse(
                        f"{text[:30]!r} in line {line}, column {column}, {problem}. Save it with "
                        "decimal points and no thousands separators"
                    )
                record[column] = values.pop()
        return [record for _, record in records]

    def _refuse(self, cause: str) -> InputError:
        return InputError(f"cannot read {self.path}: {cause}.")


def _text(cell: str) -> str:
    """Undo the quote that keeps a spreadsheet from running a cell."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and spreadsheet(cell[1:]) == cell else cell


def _cell(value: object) -> object:
    if isinstance(value, float):
        text = f"{value:.7g}"
        # Three decimals alone could be read as a group of thousands.
        return text + "0" if len(text.partition(".")[2]) == 3 and "e" not in text else text
    return spreadsheet(value) if isinstance(value, str) else value
