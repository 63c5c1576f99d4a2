"""NVTX ranges round a slice. nsys, under which the worker runs, takes the readings."""

import ctypes

from cuda_overhead.bench.model import LANGUAGE_NAMES, Slice
from cuda_overhead.bench.protocol import Instrument, SliceRunner
from cuda_overhead.support.installation import built_file


class Nvtx(Instrument[None]):
    def read(self, session: SliceRunner, piece: Slice) -> None:
        """A case and its twin lie in one range."""
        marks = ctypes.CDLL(str(built_file("libmarks.so")))
        form = piece.arm.form
        arms = [piece.arm._replace(language=name) for name in session.cases[form].languages]
        for arm in arms:
            session.time(Slice(arm, min(piece.loops, 32)))  # fixtures and warming
        marks.marks_push(str(form).encode(), ctypes.c_int64(0))
        # Each batch gets a range, so that set-up and drains stay outside.
        session.native.mark_batches(ctypes.cast(marks.marks_loop_batch, ctypes.c_void_p).value)
        try:
            for arm in arms:
                marks.marks_name_loop(LANGUAGE_NAMES[arm.language].encode())
                session.time(Slice(arm, piece.loops))
        finally:
            session.native.mark_batches(0)
            marks.marks_pop()
        session.release(form)
