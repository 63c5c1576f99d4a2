"""Running loops between marks, at each of which callgrind writes out its count."""

import os

from cuda_overhead.cases.status import CaseError
from cuda_overhead.protocol import Side, Slice
from cuda_overhead.worker.session import Session


def run_marked(session: Session, case: str, side: Side, loops: int) -> None:
    """After the first count, they are of `loops` and twice that in turn, three times over.

    A garbage collection can fall in any one of them, so the reader takes the least of each.
    """
    session.time(Slice(case, side, 1))  # fixtures
    # CPython tunes code over its first calls, and the harness's own must be past that too.
    for _ in range(0 if session.cases[case].slow else 10):
        session.time(Slice(case, side, 4))
    for count in (loops, 2 * loops) * 3:
        session.native.mark()
        session.time(Slice(case, side, count))
    session.native.mark()


def run_marked_in_copy(session: Session, case: str, side: Side, loops: int) -> None:
    """Leave this process's heap as it is. What malloc costs depends on what earlier cases left."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        status = 1
        try:
            run_marked(session, case, side, loops)
            status = 0
        except Exception as error:  # noqa: BLE001 - the parent reports it
            os.write(writing, str(error).encode(errors="replace")[:2000])
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading, errors="replace") as pipe:
        reason = pipe.read()
    if os.waitpid(child, 0)[1]:
        raise CaseError(reason or "it crashed under callgrind")
