"""From a profile to traccc's CSV file, and to a table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, astuple

from cuda_overhead.bench.results.binding_cost import Measured, chosen_case
from cuda_overhead.cli.commands.ncu import DEFAULT_LAUNCH, Options
from cuda_overhead.kernels.document import LATENCY, RATE, RECIPROCAL
from cuda_overhead.kernels.ncu.profile import read_profile
from cuda_overhead.kernels.ncu.report import REPORT_SUFFIXES
from cuda_overhead.kernels.ncu.throughput import Model, Throughput, throughputs
from cuda_overhead.output import Column, Document, Messages, Table, show
from cuda_overhead.output.phrases import seconds, times
from cuda_overhead.profiler.costs import read_costs
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.escaping import spreadsheet
from cuda_overhead.support.safe_writes import require_writable, write_together

_TRACCC_COLUMNS = (
    "Kernel Name", "ThroughputMean", "ThroughputStd", "RecThroughputMean", "RecThroughputStd",
    "LatencyMean", "LatencyStd",
)  # fmt: skip


def traccc_csv(rows: Sequence[Throughput]) -> bytes:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([_TRACCC_COLUMNS, *([spreadsheet(r.name), *astuple(r)[1:7]] for r in rows)])
    return text.getvalue().encode()


def _document(rows: Sequence[Throughput], warnings: list[str], launch: Measured | None) -> Document:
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


def execute(options: Options) -> int:
    if options.output.suffix in REPORT_SUFFIXES.values():
        raise InputError(
            f"the output would replace the profile {options.output}. Name a .csv file."
        )
    require_writable(options.output, [options.input, *options.costs])
    costs = read_costs(options.costs, options.launch_case)
    launch = None if costs is None else chosen_case(costs, options.launch_case or DEFAULT_LAUNCH)
    rows, warnings = throughputs(read_profile(options.input, options.ncu), Model(*options.model))
    for warning in warnings:
        Messages().warn(warning)
    write_together({options.output: traccc_csv(rows)})
    return show(_document(rows, warnings, launch), options.format)
