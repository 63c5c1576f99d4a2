"""Finding a program's main loop, when no step is named.

Each place that launches, waits or copies lies in some `for` and `while` statements. Of those loops,
the main one is the optimizer's, or else the one that most launches come from.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cuda_overhead.profiler.process import OPTIMIZER, Process
from cuda_overhead.profiler.record import Kind
from cuda_overhead.profiler.source import Source
from cuda_overhead.profiler.stacks import Effect, Stack, in_thread, is_import

LEAST_REPEATS = 3
_NEARLY_ALL = 0.9  # of a loop's launches


class FoundLoop(NamedTuple):
    file: str
    line: int
    anchor: int  # a node that comes once in each iteration


class _Site(NamedTuple):
    node: int
    repeats: int
    first: int  # places in the log of marks
    last: int

    @property
    def reach(self) -> float:
        """A few of its own periods."""
        return LEAST_REPEATS * (self.last - self.first) / (self.repeats - 1)


@dataclass
class _Loop:
    file: str = ""
    line: int = 0
    launches: int = 0
    sites: list[_Site] = field(default_factory=list)  # those in no loop within it
    inner: dict[object, "_Loop"] = field(default_factory=dict)

    def _lasting_sites(self) -> list[_Site]:
        """Those that come from start to end. A recompile or a branch replaces some by others."""
        start = min((site.first for site in self.sites), default=0)
        end = max((site.last for site in self.sites), default=0)
        to_the_end = [site for site in self.sites if site.last + site.reach >= end]
        return [site for site in to_the_end if site.first - site.reach <= start] or to_the_end

    def anchor(self) -> _Site | None:
        """Most of its sites come once an iteration. A few, such as a log's, come less often."""
        by_count = defaultdict(list)
        for site in self._lasting_sites():
            by_count[site.repeats].append(site)
        # In a program that is still running, the later sites are one behind.
        votes = {n: len(sites) + len(by_count.get(n - 1, ())) for n, sites in by_count.items()}
        most = max(votes, key=lambda count: (votes[count], count), default=0)
        return min(by_count[most]) if most >= LEAST_REPEATS else None


def _loops_around(stack: Stack, source: Callable[[str], Source]) -> list[tuple[str, int, object]]:
    """Each with what tells it from the same statement under another caller.

    A loop inside a module or inside PyTorch goes over layers or tensors, and is no main loop.
    """
    found: list[tuple[str, int, object]] = []
    callers: tuple[object, ...] = ()
    for frame in in_thread(stack):
        if frame.kind in (Kind.MODULE, Kind.OPERATION) or "-packages/torch/" in frame.file:
            if frame.kind != Kind.FRAME or "/torch/multiprocessing/" not in frame.file:
                break
        elif frame.kind == Kind.FRAME:
            lines = source(frame.file).loops_around(frame.line)
            found += [(frame.file, line, (callers, frame.file, line)) for line in lines]
            callers = (*callers, frame.file, frame.line)
    return found


def _main_loop(loop: _Loop) -> tuple[_Loop, _Site] | None:
    """The inner of two loops is an epoch's steps, if it repeats more often than the outer."""
    candidates = sorted(loop.inner.values(), key=lambda inner: -inner.launches)
    inner = next(filter(None, map(_main_loop, candidates)), None)
    if not loop.file or not loop.launches or not (own := loop.anchor()):
        return inner
    if (
        inner
        and inner[0].launches >= _NEARLY_ALL * loop.launches
        and inner[1].repeats > own.repeats**2
    ):
        return inner
    return loop, own


def _sites(process: Process) -> list[_Site]:
    """Those that repeat, outside any compilation."""
    compiling = process.compiling("time_ns")
    size = len(process.record.nodes)
    seen = 0
    counts, first, last = (np.zeros(size, np.int64) for _ in range(3))
    for chunk in process.record.marks():
        nodes = chunk["node"][~compiling.hold(chunk["time_ns"])]
        found, places, repeats = np.unique(nodes, return_index=True, return_counts=True)
        first[found] = np.where(counts[found], first[found], seen + places)
        counts[found] += repeats
        seen += len(nodes)
        last[found] = seen - 1 - np.unique(nodes[::-1], return_index=True)[1]
    repeating = np.flatnonzero(counts >= LEAST_REPEATS)
    columns = repeating, counts[repeating], first[repeating], last[repeating]
    return list(map(_Site._make, np.transpose(columns).tolist()))


def find_loop(process: Process, source: Callable[[str], Source]) -> FoundLoop | None:
    optimizers = process.probes(OPTIMIZER)
    root = _Loop()
    training = Counter[tuple[str, int, int]]()
    for site in _sites(process):
        node = site.node
        count = site.repeats
        stack = process.stacks[site.node]
        if is_import(stack) or not (
            node in optimizers or (stack and stack[-1].kind == Kind.EFFECT)
        ):
            continue
        loop = root
        for file, line, key in _loops_around(stack, source):
            loop = loop.inner.setdefault(key, _Loop(file, line))
            if node not in optimizers and stack[-1].offset == Effect.LAUNCH:
                loop.launches += count
        loop.sites.append(site)
        if node in optimizers and loop.file:
            training[loop.file, loop.line, node] = count
    if training:
        return FoundLoop(*training.most_common(1)[0][0])
    found = _main_loop(root)
    return found and FoundLoop(found[0].file, found[0].line, found[1].node)
