"""Running cases under NVTX ranges, for nsys. The first argument is a job file."""

import ctypes
import json
import sys
from pathlib import Path

from cuda_overhead.cases.status import CaseError, Unsupported
from cuda_overhead.errors import OverheadError
from cuda_overhead.installation import built_file
from cuda_overhead.protocol import SIDE_NAMES, Setup, Side, Slice
from cuda_overhead.worker.session import Session


def _trace_case(
    session: Session, marks: ctypes.CDLL, case: str, sides: list[Side], loops: int
) -> None:
    for side in sides:
        session.time(Slice(case, side, min(loops, 32)))  # fixtures and warming
    marks.marks_push(case.encode(), ctypes.c_int64(0))
    # Each batch gets a range, so that set-up and drains stay outside.
    session.native.mark_batches(ctypes.cast(marks.marks_loop_batch, ctypes.c_void_p).value)
    try:
        for side in sides:
            marks.marks_name_loop(SIDE_NAMES[side].encode())
            session.time(Slice(case, side, loops))
    finally:
        session.native.mark_batches(0)
        marks.marks_pop()


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    marks = ctypes.CDLL(str(built_file("libmarks.so")))
    try:
        session = Session(Setup(**job["setup"]))
        for case, sides, loops in job["cases"]:
            try:
                _trace_case(session, marks, case, sides, loops)
            except (CaseError, Unsupported) as error:
                sys.exit(f"{case}: {error}")
            session.release(case)
        session.device.close()
    except OverheadError as error:
        sys.exit(str(error))
