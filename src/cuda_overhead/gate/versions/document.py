"""What is shown of a sweep of releases."""

from collections.abc import Sequence

from cuda_overhead.output import Column, Document
from cuda_overhead.output.sweeps import sweep_document
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns


def versions_document(records: Sequence[Record]) -> Document:
    records = sorted(records, key=lambda record: record["case"])
    columns = [
        Column("case", lambda record: record["case"] or "(the release)"),
        Column("version", lambda record: record["version"].removeprefix("v")),
        Column("overhead", "overhead_ns", format_ns),
        Column("ratio", "ratio", "{:.2f}".format),
        Column(
            "interval",
            lambda r: r["ratio_low"] and f"{r['ratio_low']:.2f} to {r['ratio_high']:.2f}",
            str,
        ),
        Column("changed", "changed"),
    ]
    driver = records[0]["driver"] if records else None
    anchor = next((record["anchor"] for record in records if record["anchor"]), None)
    heading = [f"Driver: {driver}."]
    if anchor:
        heading.append(f"Ratios are to {anchor[1:]}, timed in the same rounds.")
    return sweep_document(heading, columns, {"driver": driver, "anchor": anchor}, records)
