"""The stacks of one iteration: the Python functions that run, and callgrind's view of the C."""

import gc
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

from cuda_overhead.bench.model import Launch, Slice
from cuda_overhead.bench.protocol import Activity, Instrument, SliceRunner
from cuda_overhead.bench.worker.instruments.callgrind import in_copy, under_callgrind
from cuda_overhead.support.errors import MeasurementError


class Function(NamedTuple):
    name: str
    file: str
    calls: float  # in an iteration


@dataclass
class Dumps:
    """Each pair is callgrind's profile of a loop, and of one that is twice as long."""

    functions: list[Function]  # the n-th runs inside python_frame<n>
    loops: int
    plain: list[bytes] = field(default_factory=list)
    named: list[bytes] = field(default_factory=list)  # none if no Python function runs


def _python_calls(session: SliceRunner, piece: Slice) -> Counter[CodeType]:
    """What a longer loop calls more often, so without the harness and the case's set-up."""
    counts = [Counter[CodeType]() for _ in range(2)]
    for times, count in enumerate(counts, 1):

        def note(frame: FrameType, event: str, _: object, count: Counter[CodeType] = count) -> None:
            if event == "call":
                count[frame.f_code] += 1

        sys.setprofile(note)
        try:
            session.time(Slice(piece.arm, times * piece.loops))
        finally:
            sys.setprofile(None)
    return counts[1] - counts[0]


@dataclass(frozen=True)
class Stacks(Instrument[Dumps]):
    valgrind: str | None
    folder: str
    depth: int  # of a stack, from its innermost frame

    def adapt(self, launch: Launch) -> Launch:
        flags = "--instr-atstart=no", f"--separate-callers={self.depth}", "--separate-recs=1"
        return (
            under_callgrind(launch, self.valgrind, self.folder, *flags) if self.valgrind else launch
        )

    def read(self, session: SliceRunner, piece: Slice) -> Dumps:
        session.announce(Activity(piece.arm, "set-up"))
        session.time(Slice(piece.arm, 1))  # fixtures
        calls = _python_calls(session, Slice(piece.arm, each := min(piece.loops, 32)))
        functions = [
            Function(getattr(code, "co_qualname", code.co_name), code.co_filename, count / each)
            for code, count in calls.items()
        ]
        found = Dumps(functions, piece.loops)
        return (
            in_copy(partial(self._dump, session, piece, found, list(calls)))
            if self.valgrind
            else found
        )

    def _dump(
        self, session: SliceRunner, piece: Slice, found: Dumps, codes: list[CodeType]
    ) -> Dumps:
        gc.freeze()  # a full collection in one loop of the two would pass for the case's work
        session.native.start_instrumentation()
        found = replace(found, plain=self._pair(session, piece))
        if codes:  # naming them costs instructions, so this pair only shares out the first one's
            session.native.name_python_frames(codes)
            found.named = self._pair(session, piece)
            session.native.name_python_frames(None)
        return found

    def _pair(self, session: SliceRunner, piece: Slice) -> list[bytes]:
        for _ in range(0 if session.cases[piece.arm.form].slow else 10):  # CPython tunes its code
            session.time(Slice(piece.arm, 4))
        for dump in Path(self.folder).iterdir():
            dump.unlink()
        gc.collect(1)
        for loops in (piece.loops, 2 * piece.loops):
            session.native.mark()
            session.time(Slice(piece.arm, loops))
            gc.collect(1)
        session.native.mark()
        dumps = sorted(Path(self.folder).glob("counts.*"), key=lambda path: int(path.suffix[1:]))
        if len(dumps) != 3:
            raise MeasurementError(
                "callgrind wrote no profile. Check that valgrind is 3.19 or later."
            )
        return [dump.read_bytes() for dump in dumps[1:]]
