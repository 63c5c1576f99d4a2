"""Where the ranges end that a program never closed."""

from dataclasses import replace

import numpy as np

from cuda_overhead.traces.events import Calls, Ints, Ranges, Work
from cuda_overhead.traces.numbered import pattern_of


def _until_last_event(ranges: Ranges, calls: Calls, work: Work) -> Ints:
    """The ends, with each unclosed range lasting until the last event of its process."""
    end = ranges.end.copy()
    unclosed = ranges.unclosed > 0
    for process in np.unique(ranges.process[unclosed]):
        last = max(t.end[t.process == process].max(initial=0) for t in (ranges, calls, work))
        end[unclosed & (ranges.process == process)] = last
    return end


def _until_next_turn(ranges: Ranges, names: list[str]) -> Ints:
    """The ends. A name that a thread leaves open more than once lacks its pop in a loop, so each
    such range lasts until the next of that name begins. Numbers in the name do not count."""
    numbers: dict[str, int] = {}
    patterns = [numbers.setdefault(pattern_of(name), len(numbers)) for name in names]
    pattern = np.array(patterns, np.int64)[ranges.name]
    order = np.lexsort((ranges.start, pattern, ranges.thread))
    continues = (np.diff(pattern[order]) == 0) & (np.diff(ranges.thread[order]) == 0)
    loop = np.append(0, np.cumsum(~continues))
    unclosed = ranges.unclosed[order] > 0
    leaks = unclosed & (np.bincount(loop, unclosed)[loop] > 1)
    turns = np.flatnonzero(leaks[:-1] & continues)
    end = ranges.end.copy()
    end[order[turns]] = ranges.start[order[turns + 1]]
    return end


def _within_parents(ranges: Ranges) -> Ints:
    """The ends, with no unclosed range lasting longer than an unclosed one in which it began."""
    pushed = np.flatnonzero((ranges.unclosed > 0) & (ranges.is_loose == 0))
    pushed = pushed[np.lexsort((ranges.start[pushed], ranges.thread[pushed]))]
    end = ranges.end.copy()
    chosen = ranges.take(pushed)
    stacks: dict[int, list[int]] = {}  # by thread, the ends of the open ranges
    rows = zip(pushed.data, chosen.thread.data, chosen.start.data, chosen.end.data, strict=True)
    for index, thread, begins, ends in rows:
        stack = stacks.setdefault(thread, [])
        while stack and stack[-1] <= begins:
            stack.pop()
        stack.append(min(ends, stack[-1]) if stack else ends)
        end[index] = stack[-1]
    return end


def closed(ranges: Ranges, calls: Calls, work: Work, names: list[str]) -> Ranges:
    """Give each unclosed range an end."""
    if not ranges.unclosed.any():
        return ranges
    ranges = replace(ranges, end=_until_last_event(ranges, calls, work))
    ranges = replace(ranges, end=_until_next_turn(ranges, names))
    return replace(ranges, end=_within_parents(ranges))
