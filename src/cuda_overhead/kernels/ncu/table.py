"""Finding the metrics in ncu's CSV: the long form, the raw one, and those that its window saves."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.text_files import delimiter_beside

_KERNEL_TITLES = ("kernel name", "demangled name", "function name", "mangled name")  # best first
_KERNEL_TITLE = f"(?:{'|'.join(_KERNEL_TITLES)})"
_TURNED = re.compile(r'(?im)^[ "]*id[ "]*([,;\t|])[ "]*\d[\d",;\t| ]*$')
_Row = dict[str, str]


@dataclass
class RawLaunch:
    kernel: str
    place: str  # for messages
    metrics: dict[str, tuple[str, str]] = field(default_factory=dict)  # value and unit, by name


def _cells(line: str, delimiter: str) -> list[str] | None:
    try:
        reader = csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader, [])]
    except csv.Error:
        return None


def _header(line: str, origin: str) -> tuple[str, list[str]] | None:
    if " name" not in line.lower() or not (delimiter := delimiter_beside(_KERNEL_TITLE, line)):
        return None
    # A program that ends its output with no newline leaves it in front of the header.
    for start in 0, max(0, line.find('"ID"')):
        names = [cell.lower() for cell in _cells(line[start:], delimiter) or []]
        if {"invocations", "average"} <= set(names):
            raise InputError(
                f"cannot read {origin}: it is a summary, and the model needs each launch. Export "
                "it again without --print-summary."
            )
        if "id" in names and set(names) & set(_KERNEL_TITLES):
            return delimiter, names
    return None


def _rows(lines: list[str], origin: str) -> Iterator[tuple[int, str, _Row]]:
    """Yield the table's number, the place and the cells of each line.

    Lines are read one by one, since a program's output may hold a stray quote.
    """
    table = 0
    delimiter = ","
    names: list[str] = []
    for number, line in enumerate(lines, 1):
        if header := _header(line, origin):
            table = table + 1
            delimiter, names = header
        elif names:
            row = dict(zip(names, _cells(line, delimiter) or [], strict=False))
            # `--print-details all` puts small tables of its own between the rows.
            if "metric name" in row if "metric name" in names else row.keys() & _KERNEL_TITLES:
                yield table, f"at line {number}", row
    if not table:
        said = next(
            (f" ({line[:200]})" for line in lines if line.startswith(("==ERROR", "==WARN"))), ""
        )
        raise InputError(
            f"cannot read {origin}: it has no table of ncu{said}. Make one with "
            "`ncu --csv --page raw --print-units base`."
        )


def _turned_rows(text: str, delimiter: str) -> Iterator[tuple[int, str, _Row]]:
    """Read what the window saves: a line for each metric, and a column or block for a launch."""
    blocks: list[list[_Row]] = []
    for line in io.StringIO(text):
        title, *cells = _cells(line.rstrip("\n"), delimiter) or [""]
        if title.lower() == "id":
            blocks.append([{} for _ in cells])
        for row, cell in zip(blocks[-1] if blocks else [], cells, strict=False):
            row[title.lower()] = cell
    for table, block in enumerate(blocks):
        yield from ((table, f"with the ID {row['id']}", row) for row in block)


def _wide_metrics(row: _Row, units: _Row) -> Iterator[tuple[str, tuple[str, str]]]:
    for title, cell in row.items():
        name, _, unit = title.partition("[")
        if "__" in name or unit or name in ("duration", "theoretical occupancy"):
            # The window adds the number of a metric's instances, or its change from a baseline.
            value = re.sub(r"(?<=\d) +(?:\{\d+\}|\([^(]*\)).*", "", cell)
            yield name.strip(), (value, unit.rstrip("]") or units.get(title, ""))


def read_launches(text: str, origin: str) -> list[RawLaunch]:
    lines = text.rstrip().split("\n")
    if lines[-1].startswith('"') and lines[-1].count('"') % 2:
        raise InputError(f"cannot read {origin}: it is cut short. Export it again.")
    turned = re.search(f'(?im)^[ "]*{_KERNEL_TITLE}', text) and _TURNED.search(text)
    rows = _turned_rows(text[turned.start() :], turned[1]) if turned else _rows(lines, origin)
    launches: dict[tuple[int, str, int], RawLaunch] = {}
    units: dict[int, _Row] = {}
    for table, place, row in rows:
        kernel = next(filter(None, map(row.get, _KERNEL_TITLES)), "")
        if not (
            number := re.fullmatch(r"(\d+|\d{1,3}(?:\W\d{3})+)(?:[.,]00?)?", row.get("id", ""))
        ):
            if not kernel and any(row.values()):
                units.setdefault(table, row)
            continue
        if turned and not kernel:
            raise InputError(f"cannot read {origin}: it has no Function Name. Export it again.")
        key = table, row.get("process id", ""), int(re.sub(r"\D", "", number[1]))
        launch = launches.setdefault(key, RawLaunch(kernel, place))
        for title in row.keys() & ("block size", "block size [block]", "grid size"):
            launch.metrics[f"{title.split()[0]} size column"] = row[title], ""
        if "metric name" in row:
            launch.metrics.setdefault(
                re.sub(r" \((?=\w+__)[\w.]+\)$", "", row["metric name"].lower()),
                (row.get("metric value", ""), row.get("metric unit", "")),
            )
        else:
            launch.metrics.update(_wide_metrics(row, units.get(table, {})))
    if not launches:
        raise InputError(
            f"cannot read {origin}: it holds no kernel launch. Profile the program again."
        )
    return [launches[key] for key in sorted(launches, key=lambda key: (key[0], key[2]))]
