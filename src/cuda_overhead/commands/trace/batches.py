"""Which ranges are batches, and leaving out the first ones."""

from dataclasses import replace

import numpy as np

from cuda_overhead.commands.trace.events import Events, Ints, Trace
from cuda_overhead.commands.trace.export import without_counters
from cuda_overhead.commands.trace.projection import launching_calls, outermost
from cuda_overhead.support.errors import InputError


def with_batches(trace: Trace, name: str | None, needed: bool) -> Trace:
    """Make plain NVTX ranges into batches of one item: those called `name`, or, if there must be
    batches and none is marked, the repeated range that takes the most time."""
    ranges = trace.ranges
    if name is None and needed and not ranges.size.any():
        own = ranges.take(ranges.in_domain == 0)  # a library's are no batches of the program
        times = np.bincount(own.name, own.end - own.start, 1)
        times[np.bincount(own.name, minlength=1) < 2] = 0
        if not times.any():
            raise InputError(
                "the trace marks no batch, and none of the program's ranges repeats. Name one with "
                "--batch-range, or drop --warmup-batches."
            )
        name = trace.names[times.argmax()]
    size = ranges.size.copy()
    if name is not None:
        name = without_counters(name)
        chosen = ranges.name == (trace.names.index(name) if name in trace.names else -1)
        if not chosen.any():
            raise InputError(f"the trace has no range named {name!r}. Check --batch-range.")
        size = chosen * np.maximum(size, 1)
    batches = np.flatnonzero(size * (1 - ranges.is_loose))
    size[batches[~outermost(ranges.take(batches))]] = 0  # its items are the outer batch's too
    return replace(trace, ranges=replace(ranges, size=size), batch_range=name)


def without_warmup(trace: Trace, count: int) -> Trace:
    """Drop all that a process did up to the end of its first batches."""
    if not count:
        return trace
    batches, cuts = trace.ranges.take(trace.ranges.size > 0), {}
    for process in np.unique(batches.process):
        ends = np.sort(batches.end[batches.process == process])
        if len(ends) <= count:
            raise InputError(f"a process has only {len(ends)} batches. Lower --warmup-batches.")
        cuts[process] = ends[count - 1]

    def cut_for(table: Events) -> Ints:
        times = np.full(len(table), np.iinfo(np.int64).min)
        for process, time in cuts.items():
            times[table.process == process] = time
        return times

    ranges = trace.ranges.take(trace.ranges.end > cut_for(trace.ranges))
    launcher = launching_calls(trace.calls, trace.work)
    launched = np.where(launcher >= 0, np.append(trace.calls.start, 0)[launcher], trace.work.start)
    warmup = trace.work.take(launched < cut_for(trace.work))
    processes = np.unique(warmup.process)
    return replace(
        trace,
        warm_at={int(p): int(warmup.end[warmup.process == p].max()) for p in processes},
        ranges=replace(ranges, start=np.maximum(ranges.start, cut_for(ranges))),
        calls=trace.calls.take(trace.calls.start >= cut_for(trace.calls)),
        work=trace.work.take(launched >= cut_for(trace.work)),
    )
