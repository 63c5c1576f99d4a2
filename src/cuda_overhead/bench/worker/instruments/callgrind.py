"""The instructions of one iteration. At each mark, callgrind writes out its count."""

import gc
import os
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from cuda_overhead.bench.model import Launch, Slice
from cuda_overhead.bench.protocol import Activity, Instrument, SliceRunner
from cuda_overhead.support.errors import CaseError, MeasurementError

_SLOWDOWN = 20
# What CPython's own allocator costs depends on where an object lies, by up to 1% of a case.
_REPEATABLE = {"PYTHONHASHSEED": "0", "PYTHONMALLOC": "malloc"}


Counts = list[float]  # of an iteration, in each of several tries
_TRIES = 5  # one in a few is 2% off, which three would turn into an interval of 3%
_Found = TypeVar("_Found")


def under_callgrind(launch: Launch, valgrind: str, folder: str, *more: str) -> Launch:
    flags = ["-q", "--tool=callgrind", "--dump-before=cuda_overhead_mark", "--dump-line=no", *more]
    flags.append(f"--callgrind-out-file={folder.replace('%', '%%')}/counts")
    return replace(
        launch,
        command=(valgrind, *flags, *launch.command),
        variables={**launch.variables, **_REPEATABLE},
        timeout=launch.timeout * _SLOWDOWN,
    )


@dataclass(frozen=True)
class Callgrind(Instrument[Counts]):
    valgrind: str
    folder: str  # for the counts of one worker at a time

    def adapt(self, launch: Launch) -> Launch:
        return under_callgrind(launch, self.valgrind, self.folder)

    def read(self, session: SliceRunner, piece: Slice) -> Counts:
        session.announce(Activity(piece.arm, "set-up"))
        count = partial(self._count, session, piece)
        # A copy of the process takes a second. Twins hardly allocate and come last, so need none.
        return count() if piece.arm.language == "cpp" else in_copy(count)

    def _count(self, session: SliceRunner, piece: Slice) -> Counts:
        """Each try is the difference between two loop counts, with the heap in another state."""
        for dump in Path(self.folder).iterdir():
            dump.unlink()
        session.time(Slice(piece.arm, 1))  # fixtures
        # CPython tunes code over its first calls, and the harness's own must be past that too.
        for _ in range(0 if session.cases[piece.arm.form].slow else 10):
            session.time(Slice(piece.arm, 4))
        clutter: list[bytes] = []
        for attempt in range(_TRIES):
            # What malloc costs depends on the holes that it has, which differ between processes.
            clutter += [bytes(size) for size in range(40 + attempt, 1000 + 400 * attempt, 7)][::2]
            if piece.loops > 1:
                session.time(Slice(piece.arm, 4))
            gc.collect(1)
            for loops in (piece.loops, 2 * piece.loops):
                session.native.mark()
                session.time(Slice(piece.arm, loops))
                gc.collect(1)  # a loop pays for its own garbage, and never for the harness's
            session.native.mark()
        dumps = sorted(Path(self.folder).glob("counts.*"), key=lambda path: int(path.suffix[1:]))
        totals = (re.search(rb"(?m)^(?:summary|totals): (\d+)", d.read_bytes()) for d in dumps)
        if len(counts := [int(total[1]) for total in totals if total]) != 3 * _TRIES:
            raise MeasurementError(
                "callgrind wrote no counts. Check that valgrind is 3.19 or later."
            )
        return [(b - a) / piece.loops for a, b in zip(counts[1::3], counts[2::3], strict=True)]


def in_copy(work: Callable[[], _Found]) -> _Found:
    """Leave this process's heap as it is. What malloc costs depends on what earlier cases left."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writing, pickle.dumps(work()))
        except Exception as error:  # noqa: BLE001 - the original process raises it
            kind = MeasurementError if isinstance(error, MeasurementError) else CaseError
            os.write(writing, pickle.dumps(kind(str(error)[:2000])))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    found = pickle.loads(data) if data else CaseError("it crashed under callgrind")
    if isinstance(found, Exception):
        raise found
    return cast(_Found, found)
