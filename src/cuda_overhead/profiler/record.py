"""Reading what the profiler recorded. The layout is that of cpp/profiler/record.hpp."""

import enum
import mmap
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np

_TALLY = [(name, "i8") for name in ("total", "finished", "abandoned")]
_EPOCH = [
    *((name, "i8") for name in ("steps", "total_ns", "references", "reference_ns")),
    ("squares", "f8"),
    *((name, _TALLY) for name in ("moving_ns", "sampling_ns", "counting_ns")),
]
_HEADER = ("started_ns", "latest_ns", "overflowed", "wrapper_ns", "places_used", "cells_used")
_HELD = ("sampled_thread", "held_calls", "held_ns")
_CELL = [("key", "i4", 4), ("count", _TALLY), ("ns", _TALLY), ("list", "i4", 2)]
_RECORD = np.dtype(
    [
        *((name, "i8") for name in (*_HEADER, "text_used", "samples", *_HELD)),
        ("recent", "i4", 256),
        ("epochs", _EPOCH, 48),
        ("text", "u1", 1 << 20),
        ("places", "i4", (1 << 16, 4)),
        ("cells", _CELL, 1 << 18),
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
    references: int = 0
    reference_ns: int = 0
    squares: float = 0
    moving_ns: int = 0  # the driver did a GPU's work
    sampling_ns: int = 0
    counting_ns: int = 0  # by the samples that fell in the counting of a call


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


def prepare_record(file: BinaryIO) -> Callable[[int, int], None]:
    """Make room for a record. Return what notes in it that the guard held a thread for so long."""
    file.truncate(_RECORD.itemsize)
    start = _RECORD.fields[_HELD[0]][1]  # type: ignore[index]
    held = memoryview(mmap.mmap(file.fileno(), start + 8 * len(_HELD)))[start:].cast("q")

    def note_held(thread: int, ns: int) -> None:
        if thread == held[0]:
            held[1] += 1
            held[2] += ns

    return note_held


def _epochs(recorded: Sequence[Any]) -> list[Epoch]:
    """What unfinished steps added goes to the first epoch."""
    epochs, unfinished = [], [0, 0, 0]
    for *plain, moving, sampling, counting in recorded:
        tallies = moving, sampling, counting
        epochs.append(Epoch(*plain, *(finished for _, finished, _ in tallies)))
        for number, (total, finished, _) in enumerate(tallies):
            unfinished[number] += total - finished
    moving, sampling, counting = unfinished
    return [Epoch(moving_ns=moving, sampling_ns=sampling, counting_ns=counting), *epochs[1:]]


def read_record(file: BinaryIO, maps: str) -> Recording | None:
    """None if the program never started."""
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
    epochs = _epochs(data["epochs"].tolist())
    uses: list[dict[Place, Use]] = [{} for _ in epochs]
    for (epoch, place, name, code), counts, times, _ in data["cells"][1 : cells_used + 1].tolist():
        finished = epoch, counts[1], times[1]
        outside = 0, counts[0] - counts[1], times[0] - times[1]
        for number, count, ns in filter(lambda part: part[1], [finished, outside]):
            use = uses[number].setdefault(places[place], Use())
            if name:
                use.calls[text(name)] += count
            else:
                use.add(Use(count, ns, ns * any(int(code) in span for span in compilers)))
    recent = [places[number] for number in data["recent"][: data["samples"]]]
    return Recording(latest - started, wrapper_ns, epochs, uses, recent, bool(overflowed))
