"""A Report in each output format."""

import csv
import json
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cuda_overhead.report.record import Report
from cuda_overhead.report.text import markdown, printable, spreadsheet

SCHEMA = 1
_STYLES = {"plain": "", "bad": "bold red", "unsure": "yellow", "muted": "dim"}
_UNLIMITED = 100_000


def render(report: Report, format_name: str, output: TextIO) -> None:
    {"table": _table, "md": _markdown, "csv": _csv, "json": _json}[format_name](report, output)


def _with_notes(report: Report) -> tuple[list[list[str]], list[str]]:
    """Each line's cells, one with the number of its note, and the notes."""
    numbers: dict[str, int] = {}
    rows = []
    for line in report.lines:
        rows.append(list(line.cells))
        if line.reason:
            number = numbers.setdefault(line.reason, len(numbers) + 1)
            rows[-1][report.note_column] += f" ({number})"
    return rows, [f"({number}) {reason}" for reason, number in numbers.items()]


def _layout(report: Report, rows: list[list[str]], first_column: int) -> list[Text]:
    """The title, the rule and one line for each row, as wide as they need to be."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in report.columns[first_column:]:
        table.add_column(column.title, justify="right" if column.numeric else "left", no_wrap=True)
    for line, cells in zip(report.lines, rows, strict=True):
        texts = [Text(printable(cell)) for cell in cells[first_column:]]
        table.add_row(*texts, style=_STYLES[line.tone])
    lines = []
    for segments in Console(width=_UNLIMITED).render_lines(table, pad=False):
        lines.append(Text.assemble(*((part.text, part.style or "") for part in segments)))
        lines[-1].rstrip()
    return lines


def _table(report: Report, output: TextIO) -> None:
    console = Console(file=output, soft_wrap=True, highlight=False)
    rows, notes = _with_notes(report)
    lines = _layout(report, rows, 0)
    if console.is_terminal and max(line.cell_len for line in lines) > console.width:
        # No name or figure is ever cut: in a narrow terminal, each name gets a line of its own.
        rest = [Text("  ") + line for line in _layout(report, rows, 1)]
        lines = rest[:2]
        for line, cells, figures in zip(report.lines, rows, rest[2:], strict=True):
            lines += [Text(printable(cells[0]), _STYLES[line.tone]), figures]
    heading, footing = (
        [Text(printable(text)) for text in texts]
        for texts in ([*report.heading, ""] if report.heading else [], ["", *notes, report.summary])
    )
    console.print(Text("\n").join([*heading, *lines, *footing]))


def _markdown(report: Report, output: TextIO) -> None:
    rows, notes = _with_notes(report)
    table = [
        [column.title for column in report.columns],
        ["--:" if column.numeric else "---" for column in report.columns],
    ]
    for line, cells in zip(report.lines, rows, strict=True):
        bold = "**" if line.tone == "bad" else ""
        table.append([f"{bold}{markdown(cell)}{bold}" if cell else "" for cell in cells])
    paragraphs = [
        *map(markdown, report.heading),
        "\n".join(f"| {' | '.join(cells)} |" for cells in table),
        *map(markdown, [*notes, report.summary]),
    ]
    print("\n\n".join(paragraphs), file=output)


def _csv(report: Report, output: TextIO) -> None:
    writer = csv.writer(output, lineterminator="\n")
    facts = {key: report.facts[key] for key in report.csv_facts}
    for index, record in enumerate(report.records):
        row = {**record, **facts}
        if index == 0:
            writer.writerow(row)
        writer.writerow(map(_cell, row.values()))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return spreadsheet(value) if isinstance(value, str) else value


def _json(report: Report, output: TextIO) -> None:
    document = {"schema": SCHEMA, **report.facts, report.records_key: report.records}
    print(json.dumps(document, indent=2, allow_nan=False), file=output)
