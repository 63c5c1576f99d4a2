"""The saved form of a loop's stacks: one tree, from which the flame graph is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cuda_overhead.profiler import profile
from cuda_overhead.profiler.attribution import Loop, Usage
from cuda_overhead.profiler.folding import folded
from cuda_overhead.profiler.process import Process
from cuda_overhead.profiler.record import Kind
from cuda_overhead.profiler.stacks import COPIES, WAITS, Effect, Frame, Stack, effect_of, in_thread
from cuda_overhead.profiler.tables import per_step
from cuda_overhead.support.files import shown_path

# A branch with less of a step, and with no launch, wait or copy, goes into its parent. So a longer
# run, which sees more rare stacks, gives no larger file.
_LEAST_SHARE = 0.005
_KINDS = {
    Kind.THREAD: "thread",
    Kind.FRAME: "function",
    Kind.MODULE: "module",
    Kind.OPERATION: "operator",
    Kind.CALL: "call",
}


@dataclass
class _Branch:
    ns: float = 0  # all of these are with the children's
    blocked_ns: float = 0
    launches: int = 0
    waits: int = 0
    copies: int = 0
    children: dict[profile.Frame, "_Branch"] = field(default_factory=dict)

    def add(self, stack: Stack, usage: Usage) -> None:
        effect = effect_of(stack)
        self.ns += usage.ns
        self.blocked_ns += usage.blocked_ns
        self.launches += usage.count if effect == Effect.LAUNCH else 0
        self.waits += usage.count if effect in WAITS else 0
        self.copies += usage.count if effect in COPIES else 0


def _saved(frame: Frame) -> profile.Frame:
    if frame.kind == Kind.FRAME:
        kind = "own" if frame.origin == "own" else "function"
        return profile.Frame(kind, frame.name, shown_path(frame.file), frame.line)
    return profile.Frame(_KINDS[frame.kind], frame.name, frame.file)


def process_name(process: Process, number: int) -> str:
    rank = process.record["rank"]
    return f"rank {rank}" if rank >= 0 else f"process {number}"


def _grown(loop: Loop, numbers: dict[Process, int]) -> _Branch:
    root = _Branch()
    for process, usages in loop.usages.items():
        name = profile.Frame("process", process_name(process, numbers[process]))
        for stack, usage in usages.items():
            if usage.ns or usage.blocked_ns or effect_of(stack) is not None:
                frames = (frame for frame in folded(in_thread(stack)) if frame.kind in _KINDS)
                branch = root
                for frame in (name, *map(_saved, frames)):
                    branch = branch.children.setdefault(frame, _Branch())
                    branch.add(stack, usage)
    return root


def saved_tree(
    loops: Iterable[Loop], numbers: dict[Process, int]
) -> tuple[list[profile.Frame], list[profile.Node]]:
    """A node comes after its parent, and its figures leave out those of its children."""
    frames: dict[profile.Frame, int] = {}
    nodes: list[profile.Node] = []
    for loop in loops:
        least = _LEAST_SHARE * loop.ns
        steps = loop.divisor
        pending = [(-1, *item) for item in _grown(loop, numbers).children.items()]
        while pending:
            parent, frame, branch = pending.pop()
            kept = {
                key: child
                for key, child in branch.children.items()
                if max(child.ns, child.blocked_ns) > least
                or any((child.launches, child.waits, child.copies))
            }
            time_ns, blocked_ns, *counts = (
                getattr(branch, name) - sum(getattr(child, name) for child in kept.values())
                for name in ("ns", "blocked_ns", "launches", "waits", "copies")
            )
            pending += [(len(nodes), *item) for item in kept.items()]
            times = (max(0, round(ns / steps)) for ns in (time_ns, blocked_ns))
            figures = (*times, *(per_step(count, steps) for count in counts))
            nodes.append(profile.Node(parent, frames.setdefault(frame, len(frames)), *figures))
    return list(frames), nodes
