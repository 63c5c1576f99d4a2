"""NVTX ranges round a slice. nsys, under which the worker runs, takes the readings."""

import ctypes
from typing import TYPE_CHECKING

from cuda_overhead.model import LANGUAGE_NAMES, Slice
from cuda_overhead.protocol import Instrument
from cuda_overhead.support.installation import built_file

if TYPE_CHECKING:
    from cuda_overhead.worker.session import Session


class Nvtx(Instrument[None]):
    def read(self, session: "Session", piece: Slice) -> None:
        marks = ctypes.CDLL(str(built_file("libmarks.so")))
        session.time(Slice(piece.arm, min(piece.loops, 32)))  # fixtures and warming
        marks.marks_push(str(piece.arm.form).encode(), ctypes.c_int64(0))
        marks.marks_name_loop(LANGUAGE_NAMES[piece.arm.language].encode())
        # Each batch gets a range, so that set-up and drains stay outside.
        session.native.mark_batches(ctypes.cast(marks.marks_loop_batch, ctypes.c_void_p).value)
        try:
            session.time(piece)
        finally:
            session.native.mark_batches(0)
            marks.marks_pop()
