"""Kernels' throughput as traccc's CSV file, and as a table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, astuple

from cuda_overhead.bench.results.binding_cost import Measured
from cuda_overhead.kernels.document import LATENCY, RATE, RECIPROCAL
from cuda_overhead.kernels.ncu.throughput import Throughput
from cuda_overhead.output import Column, Document, Table
from cuda_overhead.output.phrases import seconds, times
from cuda_overhead.support.escaping import spreadsheet

_TRACCC_COLUMNS = (
    "Kernel Name", "ThroughputMean", "ThroughputStd", "RecThroughputMean", "RecThroughputStd",
    "LatencyMean", "LatencyStd",
)  # fmt: skip


def traccc_csv(rows: Sequence[Throughput]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_TRACCC_COLUMNS)
    writer.writerows([spreadsheet(row.name), *astuple(row)[1:7]] for row in rows)
    return text.getvalue().encode()


def throughput_document(
    rows: Sequence[Throughput], warnings: list[str], launch: Measured | None
) -> Document:
    heading = ["Reciprocal throughput and latency are means over events."]
    columns = [Column("kernel", "name"), *(Column(key, key, str) for key in ("events", "launches"))]
    columns += [RATE._replace(show="{:,.1f}".format), RECIPROCAL, LATENCY]
    columns.append(Column("median duration", "median_duration", seconds))
    if launch:
        columns += times(("Python's overhead", "launch_overhead_ns"))
        columns.append(Column("of the duration", "launch_overhead_share", "{:.1%}".format))
        heading.append(
            f"Python's overhead is that of {launch.source}, under the {launch.driver} driver."
        )
    cost = launch.overhead_ns if launch else None
    records = [asdict(row) | {"launch_overhead_ns": cost} for row in rows]
    for record in records:
        record["launch_overhead_share"] = cost and cost / 1e9 / record["median_duration"]
    facts = {"warnings": warnings, "launch_case": launch.source if launch else None}
    return Document(
        heading, [Table(columns, records)], f"Kernels: {len(rows)}.", facts, "kernels", records
    )
