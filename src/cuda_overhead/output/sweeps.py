"""The document that shows the rows of either sweep."""

from collections.abc import Sequence

from cuda_overhead.output.document import Column, Document, Table
from cuda_overhead.output.phrases import STATUS
from cuda_overhead.support.records import Record


def sweep_document(
    heading: list[str], columns: list[Column], facts: Record, records: Sequence[Record]
) -> Document:
    failed = sum(record["status"] == "failed" for record in records)
    table = Table([*columns, STATUS], records, note=lambda r: r.get("why") or r["reason"])
    summary = f"{len(records)} rows, {failed} failed"
    return Document(heading, [table], summary, facts, "rows", records)
