"""How either sweep shows its rows."""

from collections.abc import Sequence

from cuda_overhead.output import Column, Document, Table, show
from cuda_overhead.output.phrases import STATUS
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.records import Record


def show_sweep(
    heading: list[str],
    columns: list[Column],
    facts: Record,
    records: Sequence[Record],
    format_name: str,
) -> int:
    failed = sum(record["status"] == "failed" for record in records)
    table = Table([*columns, STATUS], records, note=lambda r: r.get("why") or r["reason"])
    summary = f"{len(records)} rows, {failed} failed"
    show(Document(heading, [table], summary, facts, "rows", records), format_name)
    if failed:
        raise MeasurementError("some steps failed. The rest are saved; run again to retry these.")
    return 0
