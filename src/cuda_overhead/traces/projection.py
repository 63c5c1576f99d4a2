"""The calls and GPU work that belong to each range.

GPU work belongs to a range if the API call that started it lies inside the range, on its thread.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.traces.coverage import covered_before, covered_within, firsts
from cuda_overhead.traces.events import KERNEL, Calls, Events, Ints, Ranges, Trace, Work
from cuda_overhead.traces.nesting import Path, concurrent_ranges, nest
from cuda_overhead.traces.slices import Slices, maxima, sums, unions


@dataclass(frozen=True)
class Instances:
    """A row for each range of a trace."""

    ranges: Ranges
    paths: list[Path]
    path: Ints
    items: Ints  # of the batch that it is or lies in, if it is the first of its path there
    api_ns: Ints
    gpu_end: Ints
    gpu_ns: Ints
    busy_ns: Ints
    starved_ns: Ints
    idle_ns: Ints  # of gpu_ns, in which its devices had no work of any range or thread
    other_threads_ns: Ints  # GPU work that the process's other threads launched during it
    concurrent: NDArray[np.bool_]
    kernels: Slices  # its part of kernel_ns
    kernel_ns: Ints  # a row for each kernel, by thread and in the order of the launches


class Timeline:
    """Lays the threads end to end on one axis, so that one sorted array serves them all."""

    def __init__(self, *tables: Events) -> None:
        self._threads = np.unique(np.concatenate([table.thread for table in tables]))
        self._origin = min(int(table.start.min(initial=0)) for table in tables)
        self._span = max(int(table.end.max(initial=0)) for table in tables) - self._origin + 1

    def of(self, table: Events) -> tuple[Ints, Ints]:
        shift = np.searchsorted(self._threads, table.thread) * self._span - self._origin
        return table.start + shift, table.end + shift

    def ordered(self, table: Events) -> Ints:
        """By thread and start, with the enclosing event first."""
        start, end = self.of(table)
        return np.lexsort((-end, start))


def outermost(calls: Events) -> NDArray[np.bool_]:
    """Whether each event lies in no other. A driver call that the runtime makes lies in one."""
    timeline = Timeline(calls)
    order = timeline.ordered(calls)
    end = timeline.of(calls)[1][order]
    outer = np.ones(len(calls), bool)
    outer[order[1:]] = end[1:] > np.maximum.accumulate(end)[:-1]
    return outer


def launching_calls(calls: Calls, work: Work) -> Ints:
    """The index of the call that started each piece of work, or -1."""
    if not len(calls):
        return np.full(len(work), -1)
    processes = np.unique(np.append(calls.process, work.process))
    have, want = (
        (np.searchsorted(processes, table.process) << 40) + table.correlation
        for table in (calls, work)
    )
    order = np.lexsort((calls.start, have))
    found = order[np.minimum(np.searchsorted(have[order], want), len(order) - 1)]
    return np.where(have[found] == want, found, -1)


def starvation(work: Work, submitted: Ints) -> tuple[Ints, Ints]:
    """From when, and for how long, the device stood idle until each piece of work was submitted."""
    order = np.lexsort((work.start, work.device))
    devices = np.unique(work.device, return_inverse=True)[1][order]
    start = work.start[order]
    idle_from = np.where(firsts(devices), start, covered_before(work.end[order], devices))
    since, starved = np.empty((2, len(work)), np.int64)
    since[order] = idle_from
    starved[order] = np.maximum(0, np.minimum(start, submitted[order]) - idle_from)
    return since, starved


def _launched(call_start: Ints, call_end: Ints, start: Ints, end: Ints) -> Slices:
    """The calls that lie in each range. They are in the order of their starts."""
    first = np.searchsorted(call_start, start)
    last = np.searchsorted(np.minimum.accumulate(call_end[::-1])[::-1], end, "right")
    return Slices(first, np.maximum(first, last))


def _starved_since(start: Ints, work: Work, starved: Ints, own: Slices) -> Ints:
    """How long the devices waited for each range's own work, after the range's start."""
    total = sums(starved, own)
    began = work.start - starved
    for device in np.unique(work.device[starved > 0]):
        # A device's waits do not overlap, so only one can have begun before the range and go on.
        waits = np.flatnonzero((work.device == device) & (starved > 0))
        waits = waits[np.argsort(began[waits], kind="stable")]
        piece = waits[np.maximum(np.searchsorted(began[waits], start) - 1, 0)]
        is_own = (own.first <= piece) & (piece < own.last)
        total -= is_own * np.clip(start - began[piece], 0, starved[piece])
    return total


def _api_time(calls: Calls, timeline: Timeline, start: Ints, end: Ints) -> Ints:
    outer = calls.take(outermost(calls))
    begins, ends = timeline.of(outer.take(timeline.ordered(outer)))
    totals = np.append(0, np.cumsum(ends - begins))
    first = np.searchsorted(begins, start)
    inside: Ints = totals[np.maximum(first, np.searchsorted(ends, end, "right"))] - totals[first]
    return inside


def launched_during(ranges: Events, launches: Events, durations: Ints) -> Ints:
    timeline = Timeline(ranges, launches)
    moments = timeline.of(launches)[0]
    order = np.argsort(moments)
    totals = np.append(0, np.cumsum(durations[order]))
    start, end = timeline.of(ranges)
    first, last = (np.searchsorted(moments[order], time) for time in (start, end))
    during: Ints = totals[last] - totals[first]
    return during


def _from_other_threads(ranges: Ranges, launches: Calls, durations: Ints) -> Ints:
    whole = replace(ranges, thread=ranges.process), replace(launches, thread=launches.process)
    return launched_during(*whole, durations) - launched_during(ranges, launches, durations)


def project(trace: Trace) -> Instances:
    timeline = Timeline(trace.ranges, trace.calls)
    ranges = trace.ranges.take(timeline.ordered(trace.ranges))
    start, end = timeline.of(ranges)
    concurrent = concurrent_ranges(ranges, start, end)
    paths, path, items = nest(ranges, start, end, concurrent, trace.names)

    launcher = launching_calls(trace.calls, trace.work)
    since, waited = starvation(trace.work, submission_times(trace, launcher))
    bits = 1 << np.unique(trace.work.device, return_inverse=True)[1] % 63
    call_start, call_end = timeline.of(trace.calls)
    known = np.flatnonzero(launcher >= 0)
    known = known[np.argsort(call_start[launcher[known]], kind="stable")]
    work = trace.work.take(known)
    starved = waited[known]
    own_bits = bits[known]
    launches = trace.calls.take(launcher[known])
    own = _launched(call_start[launcher[known]], call_end[launcher[known]], start, end)

    gpu_end = maxima(work.end, own)
    gpu_ns = gpu_end + maxima(-work.start, own)
    busy_ns = unions(work.start, work.end, launches.thread, own)
    starved_ns = _starved_since(ranges.start, work, starved, own)
    devices, idle_ns = np.zeros((2, len(ranges)), np.int64)
    for bit in np.unique(own_bits):
        devices |= bit * (sums(own_bits == bit, own) > 0)
    # Work from elsewhere may fill a range's gaps, or be what the device waits for in them.
    for used in np.unique(devices[devices > 0]):
        there = bits & used > 0
        rows = devices == used
        span = gpu_end[rows] - gpu_ns[rows], gpu_end[rows]
        idle_ns[rows] = gpu_ns[rows] - covered_within(
            trace.work.start[there], trace.work.end[there], *span
        )
        waits = covered_within(since[there], (since + waited)[there], *span)
        starved_ns[rows] = np.maximum(starved_ns[rows], waits)
    others = _from_other_threads(ranges, launches, work.end - work.start)
    is_kernel = work.kind == KERNEL
    return Instances(
        ranges, paths, path, items, _api_time(trace.calls, timeline, start, end), gpu_end, gpu_ns,
        busy_ns, starved_ns, idle_ns, others, concurrent, own.among(is_kernel),
        (work.end - work.start)[is_kernel],
    )  # fmt: skip


def submission_times(trace: Trace, launcher: Ints) -> Ints:
    """Return when each piece of work had reached the driver. Unknown ones count as early."""
    return np.append(trace.calls.end, trace.work.start.min(initial=0))[launcher]
