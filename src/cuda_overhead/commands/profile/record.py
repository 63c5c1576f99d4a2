"""Reading what the profiler recorded. The layout is that of cpp/profiler/record.hpp."""

import enum
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import numpy as np

_EPOCH = (
    "steps",
    "total_ns",
    "moving_ns",
    "sampling_ns",
    "counting_ns",
    "references",
    "reference_ns",
)
_HEADER = ("started_ns", "latest_ns", "overflowed", "wrapper_ns", "places_used", "cells_used")
_RECORD = np.dtype(
    [
        *((name, "i8") for name in (*_HEADER, "text_used", "samples")),
        ("recent", "i4", 256),
        ("epochs", [*((name, "i8") for name in _EPOCH), ("squares", "f8")], 48),
        ("text", "u1", 1 << 20),
        ("places", "i4", (1 << 16, 4)),
        ("cells", [("key", "i4", 4), ("count", "i8"), ("ns", "i8")], 1 << 18),
    ]
)
_COMPILER = re.compile(r"/lib(nvrtc|nvJitLink|nvvm|nvptxcompiler|llvmlite|triton)[^/]*$")


class Beneath(enum.IntEnum):
    """What ran beneath the user's instruction."""

    NOTHING = 0  # in Python, that is
    LIBRARY = 1
    IMPORT = 2
    COMPILER = 3
    PROFILER = 4


class Place(NamedTuple):
    file: str  # empty where no frame was the user's
    line: int
    offset: int
    beneath: Beneath


@dataclass
class Use:
    """What was seen at a place."""

    samples: int = 0
    ns: float = 0
    compiler_ns: float = 0  # of that, in a compiler's machine code
    calls: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Use") -> None:
        self.samples += other.samples
        self.ns += other.ns
        self.compiler_ns += other.compiler_ns
        self.calls.update(other.calls)


class Epoch(NamedTuple):
    steps: int = 0
    total_ns: int = 0
    moving_ns: int = 0  # the driver did a GPU's work
    sampling_ns: int = 0
    counting_ns: int = 0  # by the samples that fell in the counting of a call
    references: int = 0
    reference_ns: int = 0
    squares: float = 0


@dataclass
class Recording:
    wall_ns: int
    wrapper_ns: int  # what timing a step adds to it
    epochs: list[Epoch]  # outside the steps; the warm-up; then 1, 2, 4 steps and so on
    uses: list[dict[Place, Use]]  # by epoch
    recent: list[Place]
    overflowed: bool = False


def _compilers(maps: str) -> list[range]:
    """The megabytes that lie wholly inside a compiler's library."""
    spans = (line.split()[0].split("-") for line in maps.splitlines() if _COMPILER.search(line))
    return [range((int(start, 16) >> 20) + 1, int(end, 16) >> 20) for start, end in spans]


def read_record(file: BinaryIO, maps: str) -> Recording | None:
    """None if the program never started."""
    file.seek(0, 2)
    if file.tell() < _RECORD.itemsize:
        return None
    data = np.memmap(file, _RECORD, "r", shape=1)[0]
    started, latest, overflowed, wrapper_ns, places_used, cells_used = (
        int(data[n]) for n in _HEADER
    )
    if not started:
        return None
    texts, compilers = data["text"][: data["text_used"] + 1].tobytes(), _compilers(maps)

    def text(start: int) -> str:
        return str(texts[start : texts.index(0, start)], "unicode_escape")

    places = [
        Place(text(path), line, offset, Beneath(kind))
        for path, line, offset, kind in data["places"][: places_used + 1].tolist()
    ]
    epochs = [Epoch(*each) for each in data["epochs"].tolist()]
    uses: list[dict[Place, Use]] = [{} for _ in epochs]
    for (epoch, place, name, code), count, ns in data["cells"][1 : cells_used + 1].tolist():
        use = uses[epoch].setdefault(places[place], Use())
        if name:
            use.calls[text(name)] += count
        else:
            use.add(Use(count, ns, ns * any(int(code) in span for span in compilers)))
    recent = [places[number] for number in data["recent"][: data["samples"]]]
    return Recording(latest - started, wrapper_ns, epochs, uses, recent, bool(overflowed))
