"""The reports of `kernels` and `ncu`."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, astuple

from cuda_overhead.analysis.binding_cost import Measured
from cuda_overhead.analysis.throughput import Throughput
from cuda_overhead.escaping import spreadsheet
from cuda_overhead.kernels.figures import Kernel
from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.units import format_ns

_TRACCC_COLUMNS = (
    "Kernel Name", "ThroughputMean", "ThroughputStd", "RecThroughputMean", "RecThroughputStd",
    "LatencyMean", "LatencyStd",
)  # fmt: skip


def _kernel_line(k: Kernel) -> Line:
    counts = (k.registers, k.shared_bytes, k.stack_bytes, k.spill_store_bytes, k.spill_load_bytes)
    cells = [k.name, k.arch or "", *("" if count is None else str(count) for count in counts)]
    cells += ["" if k.occupancy is None else f"{k.occupancy:.0%}", ", ".join(k.limited_by)]
    return Line(cells, k.reason, "unsure" if k.spill_store_bytes or k.reason else "plain")


def kernels_report(kernels: Sequence[Kernel], compiler: str, block_size: int) -> Report:
    titles = ("registers", "shared", "stack", "spill stores", "spill loads", "occupancy")
    spilling = sum(bool(kernel.spill_store_bytes or kernel.callee_spills) for kernel in kernels)
    return Report(
        [f"From {compiler}. Sizes are in bytes. Occupancy is for blocks of {block_size} threads."],
        [
            Column("kernel"),
            Column("arch"),
            *(Column(t, True) for t in titles),
            Column("limited by"),
        ],
        [_kernel_line(kernel) for kernel in kernels],
        f"Kernels: {len(kernels)}. With spills: {spilling}.",
        {"compiler": compiler, "block_size": block_size},
        "kernels",
        [asdict(kernel) for kernel in kernels],
    )


def traccc_csv(rows: Sequence[Throughput]) -> bytes:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([_TRACCC_COLUMNS, *([spreadsheet(r.name), *astuple(r)[1:7]] for r in rows)])
    return text.getvalue().encode()


def throughput_report(
    rows: Sequence[Throughput], warnings: Sequence[str], launch: Measured | None
) -> Report:
    titles = ["events", "launches", "events a second", "reciprocal", "latency", "median duration"]
    heading = ["Reciprocal throughput and latency are means over events."]
    cost = launch.overhead_ns if launch else None
    if launch:
        titles += ["Python's overhead", "of the duration"]
        heading.append(
            f"Python's overhead is that of {launch.source}, under the {launch.driver} driver."
        )
    lines, records = [], []
    for row in rows:
        times = (format_ns(1e9 * s) for s in (row.rec_throughput, row.latency, row.median_duration))
        cells = [row.name, str(row.events), str(row.launches), f"{row.throughput:,.1f}", *times]
        share = None if cost is None else cost / 1e9 / row.median_duration
        lines.append(Line(cells if share is None else [*cells, format_ns(cost), f"{share:.1%}"]))
        records.append(asdict(row) | {"launch_overhead_ns": cost, "launch_overhead_share": share})
    return Report(
        heading,
        [Column("kernel"), *(Column(title, True) for title in titles)],
        lines,
        f"Kernels: {len(rows)}.",
        {"warnings": warnings, "launch_case": launch.source if launch else None},
        "kernels",
        records,
    )
