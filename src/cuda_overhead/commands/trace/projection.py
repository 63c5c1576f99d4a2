"""Each range's place in the nesting, and the calls and GPU work that belong to it.

GPU work belongs to a range if the API call that started it lies inside the range, on its thread.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.commands.trace.events import Calls, Events, Ints, Ranges, Trace, Work

_PAIRS_AT_ONCE = 500_000
Path = tuple[str, ...]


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
    kernel_paths: Ints  # with kernel_ns, a row for each kernel in each range
    kernel_ns: Ints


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


def _covered_before(end: Ints, groups: Ints) -> Ints:
    """The latest end among the earlier rows of the same group. Rows are sorted by group."""
    if not len(end):
        return end
    span = int(end.max()) - int(end.min()) + 1
    if span * (int(groups[-1]) + 1) > 2**62:  # the shifted times would overflow, so use their ranks
        values, ranks = np.unique(end, return_inverse=True)
        return values[_covered_before(ranks, groups)]
    running = np.maximum.accumulate(end + groups * span) - groups * span
    return np.append(running[:1], running[:-1])


def _firsts(groups: Ints) -> NDArray[np.bool_]:
    return np.diff(groups, prepend=-1).astype(bool)


def fresh_time(start: Ints, end: Ints, groups: Ints) -> Ints:
    """What each row adds to the union of its group. Rows are sorted by group, then by start."""
    covered = np.where(_firsts(groups), start, _covered_before(end, groups))
    return np.maximum(0, end - np.maximum(start, covered))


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


def starvation(work: Work, submitted: Ints) -> Ints:
    """How long the device stood idle before each piece of work, which was yet to be submitted."""
    order = np.lexsort((work.start, work.device))
    devices = np.unique(work.device, return_inverse=True)[1][order]
    start = work.start[order]
    idle_from = np.where(_firsts(devices), start, _covered_before(work.end[order], devices))
    starved = np.empty(len(work), np.int64)
    starved[order] = np.maximum(0, np.minimum(start, submitted[order]) - idle_from)
    return starved


def _nest(
    ranges: Ranges, start: Ints, end: Ints, names: list[str]
) -> tuple[list[Path], Ints, Ints]:
    """Give each range a path, and the items of its batch. A range only overlapped is no parent."""
    known: dict[tuple[int, int], int] = {}
    paths: list[Path] = []
    path, items = np.empty(len(ranges), np.int64), np.empty(len(ranges), np.int64)
    stack: list[tuple[int, int, int]] = []  # each open range's end, path and batch
    counted: dict[int, int] = {}  # by path, the last batch whose items it has
    rows = zip(start.data, end.data, ranges.name.data, ranges.size.data, strict=True)
    for index, (begins, ends, name, size) in enumerate(rows):
        while stack and (stack[-1][0] < ends or stack[-1][0] == begins):
            stack.pop()
        _, parent, batch = stack[-1] if stack else (0, -1, -1)
        if (own := known.setdefault((parent, name), len(paths))) == len(paths):
            paths.append((*(paths[parent] if stack else ()), names[name]))
        batch = index if size else batch
        path[index] = own
        items[index] = ranges.size[batch] if counted.get(own, -1) != batch and batch >= 0 else 0
        counted[own] = batch
        stack.append((ends, own, batch))
    return paths, path, items


def _pairs(first: Ints, last: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each range's index beside each index from its `first` up to its `last`, in bounded pieces."""
    counts = last - first
    pieces = np.cumsum(counts) // _PAIRS_AT_ONCE
    for chosen in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(pieces)) + 1):
        sizes = counts[chosen]
        offsets = np.repeat(first[chosen] - (np.cumsum(sizes) - sizes), sizes)
        yield np.repeat(chosen, sizes), offsets + np.arange(len(offsets))


def _api_time(calls: Calls, timeline: Timeline, start: Ints, end: Ints) -> Ints:
    outer = calls.take(outermost(calls))
    begins, ends = timeline.of(outer.take(timeline.ordered(outer)))
    totals = np.append(0, np.cumsum(ends - begins))
    first = np.searchsorted(begins, start)
    inside: Ints = totals[np.maximum(first, np.searchsorted(ends, end, "right"))] - totals[first]
    return inside


def project(trace: Trace) -> Instances:
    timeline = Timeline(trace.ranges, trace.calls)
    ranges = trace.ranges.take(timeline.ordered(trace.ranges))
    start, end = timeline.of(ranges)
    paths, path, items = _nest(ranges, start, end, trace.names)

    launcher = launching_calls(trace.calls, trace.work)
    starved = starvation(trace.work, submission_times(trace, launcher))
    call_start, call_end = timeline.of(trace.calls)
    known = np.flatnonzero(launcher >= 0)
    known = known[np.argsort(call_start[launcher[known]], kind="stable")]
    work, starved = trace.work.take(known), starved[known]
    call_start, call_end = call_start[launcher[known]], call_end[launcher[known]]

    gpu_end, gpu_ns, busy_ns, starved_ns = np.zeros((4, len(ranges)), np.int64)
    kernel_paths, kernel_ns = [], []
    for owner, piece in _pairs(
        np.searchsorted(call_start, start), np.searchsorted(call_start, end, "right")
    ):
        inside = call_end[piece] <= end[owner]
        order = np.lexsort((work.start[piece[inside]], owner[inside]))
        owner, piece = owner[inside][order], piece[inside][order]
        own, heads = work.take(piece), np.flatnonzero(_firsts(owner))
        if len(own):
            filled = owner[heads]
            gpu_end[filled] = np.maximum.reduceat(own.end, heads)
            gpu_ns[filled] = gpu_end[filled] - own.start[heads]
            busy_ns[filled] = np.add.reduceat(
                fresh_time(own.start, own.end, owner - owner[0]), heads
            )
            waits = np.clip(own.start - ranges.start[owner], 0, starved[piece])
            starved_ns[filled] = np.add.reduceat(waits, heads)
        kernel_paths.append(path[owner][own.is_kernel > 0])
        kernel_ns.append((own.end - own.start)[own.is_kernel > 0])
    return Instances(
        ranges, paths, path, items, _api_time(trace.calls, timeline, start, end), gpu_end, gpu_ns,
        busy_ns, starved_ns, np.concatenate(kernel_paths), np.concatenate(kernel_ns),
    )  # fmt: skip


def submission_times(trace: Trace, launcher: Ints) -> Ints:
    """When each piece of work had reached the driver. Unknown ones count as early."""
    return np.append(trace.calls.end, trace.work.start.min(initial=0))[launcher]
