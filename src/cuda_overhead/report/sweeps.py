"""The reports of `sweep`."""

from collections.abc import Sequence

from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.sweeps.database import Record
from cuda_overhead.units import format_ns

_TONES = {"ok": "plain", "failed": "bad"}


def _line(record: Record, cells: Sequence[str]) -> Line:
    return Line([*cells, record["status"]], record["reason"], _TONES.get(record["status"], "muted"))


def _summary(records: Sequence[Record]) -> str:
    failed = sum(record["status"] == "failed" for record in records)
    return f"{len(records)} rows, {failed} failed"


def versions_report(records: Sequence[Record]) -> Report:
    records = sorted(records, key=lambda record: record["case"])
    lines = [
        _line(
            r,
            [
                r["case"] or "(the release)",
                r["version"].removeprefix("v"),
                format_ns(r["overhead_ns"]),
                "" if r["ratio"] is None else f"{r['ratio']:.2f}",
            ],
        )
        for r in records
    ]
    driver = records[0]["driver"] if records else None
    anchor = next((record["anchor"] for record in records if record["anchor"]), None)
    heading = [f"Driver: {driver}."]
    heading += [f"Ratios are to {anchor[1:]}, timed in the same rounds."] if anchor else []
    columns = [Column("case"), Column("version"), Column("overhead", True), Column("ratio", True)]
    facts = {"driver": driver, "anchor": anchor}
    return Report(
        heading, [*columns, Column("status")], lines, _summary(records), facts, "rows", records
    )


def _figure(key: str, value: float | None) -> str:
    if value is None:
        return ""
    if key.startswith("rec_"):
        return format_ns(value * 1e9)
    return f"{value:.0%}" if key == "occupancy" else f"{value:,.0f}"


def architectures_report(records: Sequence[Record], kind: str, commit: str) -> Report:
    titles = {"registers": "registers", "shared_bytes": "shared", "stack_bytes": "stack"}
    titles |= {"spill_store_bytes": "spill stores", "occupancy": "occupancy"}
    if kind == "profiled":
        titles = {"throughput": "events a second", "throughput_dev": "deviation"}
        titles |= {"rec_throughput": "reciprocal", "rec_throughput_dev": "deviation"}
    records = sorted(records, key=lambda record: (record["kernel"], record["cc"]))
    lines = [
        _line(
            r,
            [r["kernel"] or "(the step)", f"sm_{r['cc']:.0f}", *(_figure(k, r[k]) for k in titles)],
        )
        for r in records
    ]
    columns = [
        Column("kernel"),
        Column("arch"),
        *(Column(title, True) for title in titles.values()),
    ]
    heading = [] if commit == "none" else [f"Commit: {commit[1:]}."]
    facts = {"kind": kind, "commit": commit}
    return Report(
        heading, [*columns, Column("status")], lines, _summary(records), facts, "rows", records
    )
