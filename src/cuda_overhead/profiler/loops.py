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


@dataclass
class _Loop:
    file: str = ""
    line: int = 0
    launches: int = 0
    sites: list[_Site] = field(default_factory=list)  # those in no loop within it
    inner: dict[object, "_Loop"] = field(default_factory=dict)

    def anchor(self) -> _Site | None:
        """Most of its sites come once an iteration. A few, such as a log's, come less often."""
        by_count = defaultdict(list)
        for site in self.sites:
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
    """Of two nested loops, the inner is an epoch's steps if it repeats more often than the outer."""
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


def find_loop(process: Process, source: Callable[[str], Source]) -> FoundLoop | None:
    compiling = process.compiling("time_ns")
    marks = process.record.marks()
    counts = process.count(chunk["node"][~compiling.hold(chunk["time_ns"])] for chunk in marks)
    optimizers, root = process.probes(OPTIMIZER), _Loop()
    training = Counter[tuple[str, int, int]]()
    for node in np.flatnonzero(counts >= LEAST_REPEATS).tolist():
        stack, count = process.stacks[node], int(counts[node])
        if is_import(stack) or not (
            node in optimizers or (stack and stack[-1].kind == Kind.EFFECT)
        ):
            continue
        loop = root
        for file, line, key in _loops_around(stack, source):
            loop = loop.inner.setdefault(key, _Loop(file, line))
            if node not in optimizers and stack[-1].offset == Effect.LAUNCH:
                loop.launches += count
        loop.sites.append(_Site(node, count))
        if node in optimizers and loop.file:
            training[loop.file, loop.line, node] = count
    if training:
        return FoundLoop(*training.most_common(1)[0][0])
    found = _main_loop(root)
    return found and FoundLoop(found[0].file, found[0].line, found[1].node)
