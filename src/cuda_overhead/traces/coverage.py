"""Unions of spans of time."""

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.traces.events import Ints


def covered_before(end: Ints, groups: Ints) -> Ints:
    """The latest end among the earlier rows of the same group. Rows are sorted by group."""
    if not len(end):
        return end
    span = int(end.max()) - int(end.min()) + 1
    if span * (int(groups[-1]) + 1) > 2**62:  # the shifted times would overflow, so use their ranks
        values, ranks = np.unique(end, return_inverse=True)
        return values[covered_before(ranks, groups)]
    running = np.maximum.accumulate(end + groups * span) - groups * span
    return np.append(running[:1], running[:-1])


def firsts(groups: Ints) -> NDArray[np.bool_]:
    return np.diff(groups, prepend=-1).astype(bool)


def fresh_time(start: Ints, end: Ints, groups: Ints) -> Ints:
    """What each row adds to the union of its group. Rows are sorted by group, then by start."""
    covered = np.where(firsts(groups), start, covered_before(end, groups))
    return np.maximum(0, end - np.maximum(start, covered))


def covered_within(start: Ints, end: Ints, since: Ints, until: Ints) -> Ints:
    """For each time from `since` to `until`, how much of it the spans cover."""
    if not len(start):
        return np.zeros_like(since)
    order = np.argsort(start, kind="stable")
    start = start[order]
    reach = np.maximum.accumulate(end[order])
    totals = np.cumsum(fresh_time(start, end[order], np.zeros_like(start)))

    def up_to(time: Ints) -> Ints:
        last = np.searchsorted(start, time, "right") - 1
        return np.where(last < 0, 0, totals[last] - np.maximum(reach[last] - time, 0))

    return up_to(until) - up_to(since)
