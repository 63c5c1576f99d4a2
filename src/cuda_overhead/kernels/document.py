"""What is shown of kernels."""

from collections.abc import Sequence
from dataclasses import asdict

from cuda_overhead.kernels.figures import Kernel
from cuda_overhead.output import Column, Document, Table, View
from cuda_overhead.output.phrases import REASON, count, seconds
from cuda_overhead.support.records import Record

_NAMES = [Column("kernel", "name"), Column("arch", "arch")]
SIZES = {
    "registers": "registers",
    "shared": "shared_bytes",
    "stack": "stack_bytes",
    "spill stores": "spill_store_bytes",
    "spill loads": "spill_load_bytes",
}
OCCUPANCY = Column("occupancy", "occupancy", lambda value: f"{100 * value:.3g}%")


RATE = Column("events a second", "throughput", count)
RECIPROCAL = Column("reciprocal", "rec_throughput", seconds)
LATENCY = Column("latency", "latency", seconds)


def kernels_document(
    kernels: Sequence[Kernel], compiler: str | None, block_size: int, warnings: Sequence[str]
) -> Document:
    """Make the table of kernels. With no compiler, the figures are from a log."""
    records = [asdict(kernel) for kernel in kernels]
    columns = [*_NAMES, *(Column(title, key, str) for title, key in SIZES.items()), OCCUPANCY]
    columns.append(Column("limited by", lambda record: ", ".join(record["limited_by"])))
    table = Table(
        columns,
        records,
        state=lambda r: "note" if r["spill_store_bytes"] or r["reason"] else "ok",
    )
    spilling = sum(bool(kernel.spill_store_bytes or kernel.callee_spills) for kernel in kernels)
    origin = compiler or "a saved log"
    heading = [
        f"From {origin}. Sizes are in bytes. Occupancy is for blocks of {block_size} threads."
    ]
    if not compiler:
        heading.append("A log does not show __launch_bounds__. Keep --block-size within them.")
    return Document(
        heading,
        [table],
        f"Kernels: {len(kernels)}. With spills: {spilling}.",
        {"compiler": origin, "block_size": block_size, "warnings": warnings},
        "kernels",
        records,
    )


def kernels_view(data: Record) -> View:
    """Make the page's view of the output of `kernels`, `ncu` or `sweep arch`."""
    rows = data.get("kernels") or data["rows"]
    rows = [
        r | {"name": r["kernel"], "arch": f"sm_{r['cc']:.0f}"} if "cc" in r else r for r in rows
    ]
    sizes = list(SIZES.values())[:4]
    columns = [
        *_NAMES,
        *(Column(k.removesuffix("_bytes").replace("_", " "), k, count) for k in sizes),
    ]
    columns += [OCCUPANCY, RATE, RECIPROCAL, LATENCY, Column("commit", "commit"), REASON]
    text = f"Figures for {len({row['name'] for row in rows} - {''})} kernels."
    return View("Kernels", text, [], [Table(columns, rows, "Kernels")])
