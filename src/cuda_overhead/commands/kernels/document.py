"""What is shown of kernels."""

from collections.abc import Sequence
from dataclasses import asdict

from cuda_overhead.commands.kernels.figures import Kernel
from cuda_overhead.model import Record
from cuda_overhead.output import Column, Document, Table, View
from cuda_overhead.output.phrases import REASON, count, seconds, share

_NAMES = [Column("kernel", "name"), Column("arch", "arch")]
SIZES = {
    "registers": "registers",
    "shared": "shared_bytes",
    "stack": "stack_bytes",
    "spill stores": "spill_store_bytes",
    "spill loads": "spill_load_bytes",
}
OCCUPANCY = Column("occupancy", "occupancy", share)


RATE = Column("events a second", "throughput", count)
RECIPROCAL, LATENCY = (
    Column("reciprocal", "rec_throughput", seconds),
    Column("latency", "latency", seconds),
)


def kernels_document(kernels: Sequence[Kernel], compiler: str, block_size: int) -> Document:
    records = [asdict(kernel) for kernel in kernels]
    columns = [*_NAMES, *(Column(title, key, str) for title, key in SIZES.items()), OCCUPANCY]
    columns.append(Column("limited by", lambda record: ", ".join(record["limited_by"])))
    table = Table(
        columns,
        records,
        state=lambda r: "note" if r["spill_store_bytes"] or r["reason"] else "ok",
    )
    spilling = sum(bool(kernel.spill_store_bytes or kernel.callee_spills) for kernel in kernels)
    return Document(
        [f"From {compiler}. Sizes are in bytes. Occupancy is for blocks of {block_size} threads."],
        [table],
        f"Kernels: {len(kernels)}. With spills: {spilling}.",
        {"compiler": compiler, "block_size": block_size},
        "kernels",
        records,
    )


def kernels_view(data: Record) -> View:
    """This also serves the output of `ncu` and `sweep arch`."""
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
