"""The reports of `trace`."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from cuda_overhead.analysis.binding_cost import Cost
from cuda_overhead.nsight.cases import TracedCase
from cuda_overhead.nsight.summary import DeviceSummary, RangeSummary, Summary, Total
from cuda_overhead.protocol import SIDE_NAMES
from cuda_overhead.report.record import Column, Line, Report, Section
from cuda_overhead.units import format_ns

_SHOWN = 40
_NAME_WIDTH = 90
ESTIMATE = (
    "An estimate of what the driver calls would cost through cuda.bindings. Calls made from C++, "
    "such as PyTorch's, pay none of it."
)


def _record(row: Any) -> dict[str, Any]:
    return {field.name: getattr(row, field.name) for field in fields(row)}


def _short(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else name[: _NAME_WIDTH - 1] + "…"


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _columns(first: str, *numbers: str) -> list[Column]:
    return [Column(first), *(Column(title, True) for title in numbers)]


def _title(what: str, shown: int, count: int) -> str:
    return what if shown == count else f"{what}: the {shown} longest of {count}. JSON has all."


def _range_lines(ranges: Sequence[RangeSummary]) -> list[Line]:
    """The longest ranges. A parent is at least as long as its child, so the tree stays whole."""
    longest = sorted(ranges, key=lambda row: (-max(row.cpu_ns, row.gpu_ns or 0), len(row.path)))
    kept = {row.path[:n] for row in longest[:_SHOWN] for n in range(1, len(row.path) + 1)}
    return [
        Line(
            [
                "· " * (len(row.path) - 1) + _short(row.path[-1]),
                str(row.count),
                *map(format_ns, (row.cpu_ns, row.gpu_ns, row.gpu_busy_ns)),
                _share(row.idle_share),
                format_ns(row.median_kernel_ns),
                {True: "waits for the CPU", False: "kept busy", None: ""}[row.waits_for_cpu],
            ],
            "never closed, so it lasted at least this long" if row.unclosed else None,
            "unsure" if row.waits_for_cpu else "plain",
        )
        for row in ranges
        if row.path in kept
    ]


def _totals(title: str, first: str, rows: Sequence[Total]) -> Section:
    lines = [
        Line([_short(row.name), str(row.count), format_ns(row.total_ns), format_ns(row.median_ns)])
        for row in rows[: _SHOWN // 2]
    ]
    return Section(
        _title(title, len(lines), len(rows)), _columns(first, "count", "total", "median"), lines
    )


def _cost_line(cost: Cost) -> Line:
    if cost.low_ns is None:
        return Line([cost.name, str(cost.count), "no figure", ""], tone="muted")
    text = format_ns(cost.low_ns)
    if cost.high_ns != cost.low_ns:
        text = f"from {text}" if cost.high_ns is None else f"{text} to {format_ns(cost.high_ns)}"
    return Line([cost.name, str(cost.count), text, cost.source or ""])


def _device_sentence(device: DeviceSummary, several_traces: bool) -> str:
    name = f"GPU {device.device}" + (f" of process {device.trace}" if several_traces else "")
    worked = f"Over {format_ns(device.span_ns)}, {name} worked for {format_ns(device.busy_ns)}"
    verdict = "It is launch-bound" if device.launch_bound else "It is not launch-bound"
    if device.waits_for_cpu and not device.launch_bound:
        verdict += ": its work averages over 100 µs a piece, so look at what else the CPU does"
    return f"{worked} and waited for the CPU {_share(device.waiting_share)} of the time. {verdict}."


def trace_report(summary: Summary, costs: Sequence[Cost] | None) -> Report:
    heading = ["Times are totals, and include what tracing adds to each call."]
    if summary.host_driver:
        heading.append("The calls went to the host driver. No time here is a GPU's.")
    several = any(device.trace for device in summary.devices)
    endings = [_device_sentence(device, several) for device in summary.devices]
    endings = endings or ["The trace holds no GPU work."]
    endings += [] if summary.ranges else ["It holds no NVTX range."]
    if summary.items_per_second:
        endings.append(
            f"Batches: {summary.batches}. Items: {summary.items}, at "
            f"{summary.items_per_second:,.1f} a second."
        )
    if summary.batch_range:
        heading.append(f"Each range named {summary.batch_range} is a batch. See --batch-range.")
    lines = _range_lines(summary.ranges)
    if len(lines) < len(summary.ranges):
        heading.append(_title("Ranges", len(lines), len(summary.ranges)))
    sections = [
        _totals("API calls", "call", summary.calls),
        _totals("Kernels", "kernel", summary.kernels),
    ]
    facts = {
        "driver": "host"
        if summary.host_driver
        else "gpu"
        if summary.calls or summary.devices
        else None,
        **{
            key: getattr(summary, key)
            for key in ("processes", "batches", "batch_range", "items", "items_per_second")
        },
        "conclusion": " ".join(endings),
        **{
            key: list(map(_record, getattr(summary, key)))
            for key in ("devices", "calls", "kernels")
        },
    }
    if costs is not None:
        columns = [*_columns("driver call", "count", "estimate"), Column("from")]
        sections.append(Section(ESTIMATE, columns, [_cost_line(cost) for cost in costs]))
        facts["binding_cost"] = {"note": ESTIMATE, "calls": list(map(_record, costs))}
    numbers = _columns("range", "count", "CPU", "GPU", "GPU busy", "idle", "median kernel")
    return Report(
        heading,
        [*numbers, Column("the GPU")],
        lines,
        " ".join(endings),
        facts,
        "ranges",
        list(map(_record, summary.ranges)),
        sections=sections,
    )


def traced_cases_report(rows: Sequence[TracedCase], driver: str, folder: str) -> Report:
    lines = [
        Line(
            [
                row.id,
                SIDE_NAMES[row.side] if row.side else "",
                *map(format_ns, (row.in_calls_ns, row.between_calls_ns, row.gpu_busy_ns)),
                row.status,
            ],
            row.reason,
            "bad" if row.status == "failed" else "plain",
        )
        for row in rows
    ]
    heading = [
        "Driver: gpu." if driver == "gpu" else "Driver: host, so there is no GPU time.",
        "Times are per iteration. Tracing slows every call, so they are no overheads.",
    ]
    numbers = [Column(title, True) for title in ("in driver calls", "between calls", "GPU busy")]
    return Report(
        heading,
        [Column("case"), Column("side"), *numbers, Column("status")],
        lines,
        f"The report and its SQLite export are in {folder}",
        {"driver": driver, "folder": folder},
        "cases",
        list(map(_record, rows)),
        ["driver"],
    )
