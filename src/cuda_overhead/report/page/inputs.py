"""Sorting the given files by what they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cuda_overhead.analysis.comparison import Comparison, compare
from cuda_overhead.errors import InputError
from cuda_overhead.nsight.batches import with_batches
from cuda_overhead.nsight.export import SQLITE_MAGIC
from cuda_overhead.nsight.nsys import REPORT_MAGIC, open_trace
from cuda_overhead.nsight.summary import summarise
from cuda_overhead.report.traces import trace_report
from cuda_overhead.results.model import Result
from cuda_overhead.results.read import parse_result, read_document, with_partner
from cuda_overhead.sweeps import architectures, versions
from cuda_overhead.sweeps.database import Database
from cuda_overhead.text_files import first_bytes

_SUFFIXES = (".json", ".gz", ".csv")


@dataclass(frozen=True)
class Run:
    name: str
    comparison: Comparison
    cpp: Result | None
    python: Result | None


@dataclass(frozen=True)
class Document:
    """A command's JSON output, or a sweep's database with its records under `rows`."""

    path: Path
    data: dict[str, Any]


@dataclass
class Inputs:
    runs: list[Run] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)


def expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif files := sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES):
            yield from files
        else:
            raise InputError(f"{path} holds no result file. Name the files themselves.")


def _read(path: Path) -> Result | Document:
    start = first_bytes(path, 4096)
    if start.startswith((SQLITE_MAGIC, REPORT_MAGIC)):
        report = trace_report(summarise([with_batches(open_trace(path), None, False)]), None)
        return Document(path, {**report.facts, report.records_key: report.records})
    is_json = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] in (
        b"{",
        b"\x1f",
        b"",
    )
    if not is_json:
        is_arch = Database(path, architectures.LAYOUT).fits()
        layout = architectures.LAYOUT if is_arch else versions.LAYOUT
        return Document(path, {"rows": Database(path, layout).read(), "sweep": layout.format})
    data = read_document(path)
    if isinstance(data, dict) and "schema" in data:
        if data["schema"] != 1:
            raise InputError(f"cannot read {path}: its schema is not 1. Upgrade cuda-overhead.")
        return Document(path, data)
    return parse_result(path, data)


def _partner(result: Result, others: Sequence[tuple[Path, Result]]) -> int | None:
    """The other side of the same run. Failing that, the next file that can be the other side."""
    side, run = result.text("side"), result.text("run_id")
    fits = [i for i, (_, other) in enumerate(others) if not side or other.text("side") != side]
    ids = [other.text("run_id") for _, other in others]
    same_run = [i for i in fits if run and ids[i] == run]
    return next(iter(same_run or [i for i in fits if not ids[i] or ids.count(ids[i]) == 1]), None)


def read_inputs(paths: Sequence[Path]) -> Inputs:
    inputs, results = Inputs(), []
    for path in {path.resolve(): path for path in expand(paths)}.values():
        if isinstance(found := _read(path), Document):
            inputs.documents.append(found)
        else:
            results.append((path, found))
    while results:
        path, result = results.pop(0)
        pair: tuple[Result | None, Result | None]
        if (index := _partner(result, results)) is not None:
            other = results.pop(index)[1]
            pair = (other, result) if result.text("side") == "python" else (result, other)
        else:
            alone = (result, None) if result.text("side") == "cpp" else (None, result)
            pair = with_partner(path, result) or alone
        inputs.runs.append(Run(path.name, compare(pair[0], pair[1], None), *pair))
    inputs.runs.sort(key=lambda run: -len({row.id for row in run.comparison.rows}))
    return inputs
