"""The time that a slice takes."""

from typing import TYPE_CHECKING, Any

from cuda_overhead.bench.model import Slice, Timing
from cuda_overhead.bench.protocol import Instrument

if TYPE_CHECKING:
    from cuda_overhead.bench.worker.session import Session


class Clock(Instrument[Timing]):
    def read(self, session: "Session", piece: Slice) -> Timing:
        return session.time(piece)


def timing_of(loop: Any) -> Timing:
    return Timing(loop.elapsed_ns, loop.drain_ns, loop.batches)
