"""A Report in each output format."""

import csv
import io
import json
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from cuda_overhead.escaping import markdown, printable, spreadsheet
from cuda_overhead.report.record import Line, Report, Section

SCHEMA = 1
_STYLES = {"plain": "", "bad": "bold red", "unsure": "yellow", "muted": "dim"}


def render(report: Report, format_name: str, output: TextIO) -> None:
    {"table": _table, "md": _markdown, "csv": _csv, "json": _json}[format_name](report, output)


def to_json(report: Report) -> bytes:
    _json(report, text := io.StringIO())
    return text.getvalue().encode()


def _with_notes(report: Report) -> tuple[list[Section], list[str]]:
    """The tables that have lines, with the number of each line's note in a cell, and the notes."""
    numbers: dict[str, int] = {}

    def numbered(line: Line) -> Line:
        cells = list(line.cells)
        if line.reason:
            cells[report.note_column] += f" ({numbers.setdefault(line.reason, len(numbers) + 1)})"
        return line._replace(cells=cells)

    sections = [Section("", report.columns, report.lines), *report.sections]
    tables = [s._replace(lines=list(map(numbered, s.lines))) for s in sections if s.lines]
    return tables, [f"({number}) {reason}" for reason, number in numbers.items()]


def _layout(section: Section, first_column: int) -> list[Text]:
    """The titles, a rule and one line for each row, as wide as they need to be."""
    columns = section.columns[first_column:]
    rows = [[column.title for column in columns]]
    rows += [[printable(cell) for cell in line.cells[first_column:]] for line in section.lines]
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    lines = []
    for cells, style in zip(
        rows, ["bold", *(_STYLES[line.tone] for line in section.lines)], strict=True
    ):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        padded = (
            g + cell if c.numeric else cell + g
            for cell, g, c in zip(cells, gaps, columns, strict=True)
        )
        lines.append(Text("  ".join(padded).rstrip(), style))
    return [lines[0], Text("─" * min(120, max(line.cell_len for line in lines))), *lines[1:]]


def _fitted(section: Section, console: Console) -> list[Text]:
    lines = _layout(section, 0)
    if not console.is_terminal or max(line.cell_len for line in lines) <= console.width:
        return lines
    # No name or figure is ever cut: in a narrow terminal, each name gets a line of its own.
    rest = [Text.assemble("  ", line) for line in _layout(section, 1)]
    lines = rest[:2]
    for line, figures in zip(section.lines, rest[2:], strict=True):
        lines += [Text(printable(line.cells[0]), _STYLES[line.tone]), figures]
    return lines


def _table(report: Report, output: TextIO) -> None:
    console = Console(file=output, soft_wrap=True, highlight=False)
    sections, notes = _with_notes(report)

    def plain(*texts: str) -> list[Text]:
        return [Text(printable(text)) for text in texts if text]

    blocks = [
        plain(*report.heading),
        *([*plain(section.title), *_fitted(section, console)] for section in sections),
        plain(*notes, report.summary),
    ]
    console.print(Text("\n\n").join(Text("\n").join(block) for block in blocks if block))


def _markdown(report: Report, output: TextIO) -> None:
    sections, notes = _with_notes(report)
    paragraphs = list(map(markdown, report.heading))
    for section in sections:
        table = [
            [column.title for column in section.columns],
            ["--:" if column.numeric else "---" for column in section.columns],
        ]
        for line in section.lines:
            bold = "**" if line.tone == "bad" else ""
            table.append(
                [f"{bold}{markdown(cell.strip())}{bold}" if cell else "" for cell in line.cells]
            )
        paragraphs += [
            markdown(section.title),
            "\n".join(f"| {' | '.join(row)} |" for row in table),
        ]
    paragraphs += map(markdown, [*notes, report.summary])
    print("\n\n".join(filter(None, paragraphs)), file=output)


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
    if isinstance(value, list | tuple):
        value = (" / " if isinstance(value, tuple) else ", ").join(
            map(str, value)
        )  # a tuple is a path
    return spreadsheet(value) if isinstance(value, str) else value


def _json(report: Report, output: TextIO) -> None:
    document = {"schema": SCHEMA, **report.facts, report.records_key: report.records}
    print(json.dumps(document, indent=2, allow_nan=False), file=output)
