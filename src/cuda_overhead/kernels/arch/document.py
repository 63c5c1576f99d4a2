"""What is shown of a sweep of architectures."""

from collections.abc import Sequence

from cuda_overhead.kernels.document import OCCUPANCY, RATE, RECIPROCAL, SIZES
from cuda_overhead.output import Column, Document
from cuda_overhead.output.phrases import count, seconds
from cuda_overhead.output.sweeps import sweep_document
from cuda_overhead.support.records import Record

_DEVIATIONS = (
    Column("deviation", "throughput_dev", count),
    Column("deviation", "rec_throughput_dev", seconds),
)
_FIGURES = {
    "compiled": [*(Column(title, key, count) for title, key in list(SIZES.items())[:4]), OCCUPANCY],
    "profiled": [RATE, _DEVIATIONS[0], RECIPROCAL, _DEVIATIONS[1]],
}


def arch_document(records: Sequence[Record], kind: str, commit: str) -> Document:
    columns = [
        Column("kernel", lambda record: record["kernel"] or "(the step)"),
        Column("arch", lambda record: f"sm_{record['cc']:.0f}"),
        *_FIGURES[kind],
    ]
    heading = [] if commit == "none" else [f"Commit: {commit[1:]}."]
    rows = sorted(records, key=lambda record: (record["kernel"], record["cc"]))
    return sweep_document(heading, columns, {"kind": kind, "commit": commit}, rows)
