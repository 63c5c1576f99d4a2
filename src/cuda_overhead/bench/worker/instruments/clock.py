"""The time that a slice takes."""

from typing import Any

from cuda_overhead.bench.model import Slice, Timing
from cuda_overhead.bench.protocol import Instrument, SliceRunner


class Clock(Instrument[Timing]):
    def read(self, session: SliceRunner, piece: Slice) -> Timing:
        return session.time(piece)


def timing_of(loop: Any) -> Timing:
    return Timing(loop.elapsed_ns, loop.drain_ns, loop.batches)
