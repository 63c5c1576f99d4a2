"""How many iterations make a slice."""

import math
from collections.abc import Callable

from cuda_overhead.bench.model import Slice, Timing
from cuda_overhead.bench.protocol import Calibrate, SliceRunner

_MARGIN = 1.25  # over a least time, since the machine may speed up


def choose_loops(session: SliceRunner, request: Calibrate) -> int:
    session.time(Slice(request.arm, 1))  # fixtures and lazy loading
    case = session.cases[request.arm.form]
    if request.loops or (case.slow and not request.least_ns):
        return request.loops or 1
    batch = None if case.slow else case.batch_for(request.arm)
    return calibrate(lambda count: session.time(Slice(request.arm, count)), batch, request)


def calibrate(time_loops: Callable[[int], Timing], batch: int | None, wanted: Calibrate) -> int:
    """Find the count that fills a slice, drains included. It is a whole number of batches."""

    def wall_ns(loops: int) -> int:
        timing = time_loops(loops)
        return max(1, timing.elapsed_ns + timing.drain_ns)

    step = loops = batch or 1
    while (took := min(wall_ns(loops), wall_ns(loops))) < wanted.slice_ns / 4:
        loops *= 4
    if wanted.least_ns:  # which is of the time on the clock
        timed = max(1, time_loops(loops).elapsed_ns)
        return step * math.ceil(loops * _MARGIN * wanted.least_ns / timed / step)
    return step * max(1, round(loops * wanted.slice_ns / took / step))
