"""Each range's place in the tree of ranges."""

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.traces.events import Ints, Ranges

Path = tuple[str, ...]
# Every row spells out its path, so the output would grow with the square of the depth.
DEEPEST = 64
_DEEP = "… "


def is_deep(path: Path) -> bool:
    return len(path) == 2 and path[1].startswith(_DEEP)


def concurrent_ranges(ranges: Ranges, start: Ints, end: Ints) -> NDArray[np.bool_]:
    """Mark the ranges that run beside others. Rows are in the order of a Timeline.

    NVTX's start/end ranges are on no stack. If one overlaps another, neither is part of the
    other, and all of its name stand apart.
    """
    loose = np.flatnonzero(ranges.is_loose)
    first = start[loose]
    last = end[loose]
    overlaps = np.zeros(len(loose), bool)
    overlaps[1:] = first[1:] < np.maximum.accumulate(last)[:-1]
    overlaps[:-1] |= last[:-1] > first[1:]
    return (ranges.is_loose > 0) & np.isin(ranges.name, ranges.name[loose[overlaps]])


def nest(
    ranges: Ranges, start: Ints, end: Ints, apart: NDArray[np.bool_], names: list[str]
) -> tuple[list[Path], Ints, Ints]:
    """Give each range a path, and the items of its batch. A range only overlapped is no parent.

    One that lies too deep goes directly under its outermost range, with a mark before its name.
    """
    known: dict[tuple[int, int, bool], int] = {}
    paths: list[Path] = []
    path = np.empty(len(ranges), np.int64)
    items = np.empty(len(ranges), np.int64)
    shared: list[tuple[int, int, int]] = []  # each open range's end, path and batch
    counted: dict[int, int] = {}  # by path, the last batch whose items it has
    rows = zip(start.data, end.data, ranges.name.data, ranges.size.data, apart.data, strict=True)
    for index, (begins, ends, name, size, is_apart) in enumerate(rows):
        stack = [] if is_apart else shared
        while stack and (stack[-1][0] < ends or stack[-1][0] == begins):
            stack.pop()
        _, parent, batch = stack[-1] if stack else (0, -1, -1)
        if deep := len(stack) >= DEEPEST:
            parent = stack[0][1]
        if (own := known.setdefault((parent, name, deep), len(paths))) == len(paths):
            paths.append((*(paths[parent] if stack else ()), _DEEP * deep + names[name]))
        batch = index if size else batch
        path[index] = own
        items[index] = ranges.size[batch] if counted.get(own, -1) != batch and batch >= 0 else 0
        counted[own] = batch
        stack.append((ends, own, batch))
    return paths, path, items
