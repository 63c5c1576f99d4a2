"""The list of cases."""

from collections.abc import Sequence
from itertools import groupby

from cuda_overhead.bench.model import CaseInfo
from cuda_overhead.output import Column, Document, Table
from cuda_overhead.output.phrases import cases_count


def _describe_calls(calls: Sequence[str]) -> str:
    runs = [(len(list(same)), name or "call") for name, same in groupby(calls)]
    return ", ".join(name if count == 1 else f"{count} × {name}" for count, name in runs)


def case_list_document(cases: Sequence[CaseInfo]) -> Document:
    records = [
        {"id": str(c.form), "calls": len(c.calls), "functions": c.calls, "twin": c.twin}
        for c in cases
    ]
    columns = [
        Column("case", "id"),
        Column("one iteration", lambda record: _describe_calls(record["functions"])),
        Column("C++ twin", lambda record: bool(record["twin"])),
    ]
    return Document([], [Table(columns, records)], cases_count(len(cases)), {}, "cases", records)
