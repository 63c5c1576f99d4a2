"""Finding the metrics in ncu's CSV, in its long form or its raw one."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.text_files import delimiter_beside


@dataclass
class RawLaunch:
    kernel: str
    line: int
    metrics: dict[str, tuple[str, str]] = field(default_factory=dict)  # value and unit, by name


def _cells(line: str, delimiter: str) -> list[str] | None:
    try:
        reader = csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader, [])]
    except csv.Error:
        return None


def _header(line: str) -> tuple[str, list[str]] | None:
    if "kernel name" in line.lower() and (delimiter := delimiter_beside("kernel name", line)):
        # A program that ends its output with no newline leaves it in front of the header.
        names = [c.lower() for c in _cells(line[max(0, line.find('"ID"')) :], delimiter) or []]
        if "id" in names and "kernel name" in names:
            return delimiter, names
    return None


def _rows(text: str, origin: str) -> Iterator[tuple[int, int, dict[str, str]]]:
    """Each table's number, each line's number and its cells. Lines are read one by one, since a
    program's output may hold a stray quote."""
    table, delimiter = 0, ","
    names: list[str] = []
    lines = text.rstrip().split("\n")
    if lines[-1].startswith('"') and lines[-1].count('"') % 2:
        raise InputError(f"cannot read {origin}: it is cut short. Export it again.")
    for number, line in enumerate(lines, 1):
        if header := _header(line):
            table, (delimiter, names) = table + 1, header
        elif names:
            row = dict(zip(names, _cells(line, delimiter) or [], strict=False))
            # `--print-details all` puts small tables of its own between the rows.
            if ("metric name" if "metric name" in names else "kernel name") in row:
                yield table, number, row
    if not table:
        said = next(
            (f" ({line[:200]})" for line in lines if line.startswith(("==ERROR", "==WARN"))), ""
        )
        raise InputError(
            f"cannot read {origin}: it has no table of ncu{said}. Make one with "
            "`ncu --csv --page raw --print-units base`."
        )


def read_launches(text: str, origin: str) -> list[RawLaunch]:
    launches: dict[tuple[int, str, int], RawLaunch] = {}
    units: dict[int, dict[str, str]] = {}
    for table, line, row in _rows(text, origin):
        if not (number := re.fullmatch(r"(\d+)(?:[.,]0+)?", row.get("id", ""))):
            if not row["kernel name"] and any(row.values()):
                units.setdefault(table, row)
            continue
        key = table, row.get("process id", ""), int(number[1])
        launch = launches.setdefault(key, RawLaunch(row["kernel name"], line))
        launch.metrics |= {
            f"{n} column": (row[n], "") for n in ("block size", "grid size") if n in row
        }
        if "metric name" in row:
            launch.metrics.setdefault(
                re.sub(r" \(\w+__[\w.]+\)$", "", row["metric name"].lower()),
                (row.get("metric value", ""), row.get("metric unit", "")),
            )
        else:
            launch.metrics |= {
                name: (cell, units.get(table, {}).get(name, ""))
                for name, cell in row.items()
                if "__" in name
            }
    if not launches:
        raise InputError(
            f"cannot read {origin}: it holds no kernel launch. Profile the program again."
        )
    return [launches[key] for key in sorted(launches, key=lambda key: (key[0], key[2]))]
