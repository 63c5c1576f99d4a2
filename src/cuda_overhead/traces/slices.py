"""Figures of many slices of one array. The cost does not grow with how much the slices overlap."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuda_overhead.traces.events import Ints


class Slices(NamedTuple):
    """Each runs from its `first` index up to its `last`, which it does not include."""

    first: Ints
    last: Ints

    def take(self, chosen: NDArray[np.bool_]) -> "Slices":
        return Slices(self.first[chosen], self.last[chosen])

    def among(self, chosen: NDArray[np.bool_]) -> "Slices":
        """The same slices, of an array that keeps only the chosen items."""
        before = np.append(0, np.cumsum(chosen))
        return Slices(before[self.first], before[self.last])

    @property
    def lengths(self) -> Ints:
        return self.last - self.first


def sums(values: Ints | NDArray[np.bool_], slices: Slices) -> Ints:
    before = np.append(0, np.cumsum(values))
    found: Ints = before[slices.last] - before[slices.first]
    return found


def maxima(values: Ints, slices: Slices) -> Ints:
    """Each slice's largest value, by a sparse table. An empty slice gets 0."""
    found = np.zeros_like(slices.first)
    lengths = slices.lengths
    width = 1
    while width <= lengths.max(initial=0):
        # Each value is now the largest of `width` from there on, and two such cover these slices.
        fitting = (width <= lengths) & (lengths < 2 * width)
        first, last = slices.take(fitting)
        found[fitting] = np.maximum(values[first], values[last - width])
        values = np.maximum(values[:-width], values[width:])
        width = 2 * width
    return found


class _Level(NamedTuple):
    """A level of a wavelet matrix: the values without this bit move ahead of those with it."""

    bit: int
    order: Ints
    lower_before: Ints

    def split(self, slices: Slices) -> tuple[Slices, Slices]:
        """Where each slice's lower values and its upper values lie after the move."""
        first = self.lower_before[slices.first]
        last = self.lower_before[slices.last]
        lower = self.lower_before[-1]
        return Slices(first, last), Slices(lower + slices.first - first, lower + slices.last - last)


def _levels(values: Ints, largest: int) -> Iterator[_Level]:
    for place in reversed(range(largest.bit_length())):
        is_upper = values & (1 << place) > 0
        order = np.argsort(is_upper, kind="stable")
        yield _Level(1 << place, order, np.append(0, np.cumsum(~is_upper)))
        values = values[order]


def _either(is_upper: NDArray[np.bool_], upper: Slices, lower: Slices) -> Slices:
    return Slices(
        np.where(is_upper, upper.first, lower.first), np.where(is_upper, upper.last, lower.last)
    )


def _smallest(values: Ints, slices: Slices, groups: Ints, rank: Ints) -> Ints:
    """For each group, the value of that rank among all its slices. No value is negative."""
    found = np.zeros_like(rank)
    for level in _levels(values, int(values.max(initial=0))):
        lower, upper = level.split(slices)
        below = np.bincount(groups, lower.lengths, len(rank)).astype(np.int64)
        is_upper = rank >= below
        found = found + level.bit * is_upper
        rank = rank - below * is_upper
        slices = _either(is_upper[groups], upper, lower)
    return found


def medians(values: Ints, slices: Slices, groups: Ints, size: int) -> NDArray[np.float64]:
    """The median of each group's slices together, or NaN if they are all empty."""
    groups = groups[slices.lengths > 0]
    slices = slices.take(slices.lengths > 0)
    counts = np.bincount(groups, slices.lengths, size).astype(np.int64)
    distinct, ranks = np.unique(values, return_inverse=True)
    middles = [_smallest(ranks, slices, groups, n // 2) for n in (counts - 1, counts)]
    found = np.full(size, np.nan)
    found[counts > 0] = np.mean([distinct[middle[counts > 0]] for middle in middles], axis=0)
    return found


def _sums_from(values: Ints, weights: Ints, slices: Slices, least: Ints) -> Ints:
    """In each slice, the sum of the weights of the values that are at least its `least`."""
    found = np.zeros_like(least)
    for level in _levels(values, int(max(values.max(initial=0), least.max(initial=0)))):
        lower, upper = level.split(slices)
        weights = weights[level.order]
        is_upper = least & level.bit > 0
        found += sums(weights, upper) * ~is_upper
        slices = _either(is_upper, upper, lower)
    return found + sums(weights, slices)


def _overlapping(start: Ints, end: Ints) -> Ints:
    """The indexes of the spans that overlap another."""
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
    overlaps = np.zeros(len(start), bool)
    overlaps[1:] = start[1:] < np.maximum.accumulate(end)[:-1]
    overlaps[:-1] |= end[:-1] > start[1:]
    return np.sort(order[overlaps & (end > start)])


def _repeats(start: Ints, end: Ints, groups: Ints) -> Ints:
    """Paint each group's spans over one another. A row for each part that gets covered, with the
    index of its span, that of the later span, and its length."""
    rows = array("q")
    chosen = _overlapping(start, end)
    painting = None
    for index, begins, ends, group in zip(
        chosen.data, start[chosen].data, end[chosen].data, groups[chosen].data, strict=True
    ):
        if group != painting:
            # From each bound on, the span of that index lies on top.
            bounds = [-(2**63), 2**63]
            tops = [-1, -1]
            painting = group
        first = bisect_right(bounds, begins)
        last = bisect_left(bounds, ends)
        for part in range(first - 1, last):
            length = min(ends, bounds[part + 1]) - max(begins, bounds[part])
            if tops[part] >= 0 and length:
                rows.extend((tops[part], index, length))
        bounds[first:last], tops[first:last] = (begins, ends), (index, tops[last - 1])
    return np.array(rows, np.int64).reshape(-1, 3)


def unions(start: Ints, end: Ints, groups: Ints, slices: Slices) -> Ints:
    """The time that each slice's spans cover. No slice reaches across two groups."""
    earlier, later, lengths = _repeats(start, end, groups).T
    repeats = Slices(np.searchsorted(later, slices.first), np.searchsorted(later, slices.last))
    found = sums(end - start, slices)
    some = repeats.lengths > 0
    found[some] -= _sums_from(earlier, lengths, repeats.take(some), slices.first[some])
    return found
