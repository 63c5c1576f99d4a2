"""How many iterations make a slice."""

import math
from collections.abc import Callable

from cuda_overhead.protocol import Timing

# Short enough that many slices fall wholly inside a quiet moment of a shared machine.
SLICE_NS = 1_000_000
_MARGIN = 1.25  # over a least time, since the machine may speed up


def calibrate(time_loops: Callable[[int], Timing], batch: int | None, least_ns: float = 0) -> int:
    """Find the count that fills a slice, drains included. It is a whole number of batches."""

    def wall_ns(loops: int) -> int:
        timing = time_loops(loops)
        return max(1, timing.elapsed_ns + timing.drain_ns)

    step = loops = batch or 1
    while (took := min(wall_ns(loops), wall_ns(loops))) < SLICE_NS / 4:
        loops *= 4
    if least_ns:
        return step * math.ceil(loops * _MARGIN * least_ns / took / step)
    return step * max(1, round(loops * SLICE_NS / took / step))
