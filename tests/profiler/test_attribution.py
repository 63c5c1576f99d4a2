"""Times, from fixed samples and marks."""

from types import SimpleNamespace

import numpy as np
import pytest

from cuda_overhead.profiler.attribution import attribute, starved_of
from cuda_overhead.profiler.process import Hold, Process
from cuda_overhead.profiler.record import MARK, SAMPLE, Kind, State
from cuda_overhead.profiler.stacks import Frame
from cuda_overhead.profiler.steps import Boundaries, Steps

MAIN, WORKER, TICK = 1, 2, 1000
STACKS = {node: (Frame(Kind.FRAME, name),) for node, name in enumerate(["", "a", "b", "c"])}


class Recorded(SimpleNamespace):
    def __getitem__(self, field):
        return 0


def loop_of(ticks, device_ns=0, operations=0, holds=()):
    """Of one step. Each tick has, for each thread, its node and its state."""
    rows = [
        (number * TICK, 0, TICK, node, thread, state)
        for number, threads in enumerate(ticks)
        for thread, (node, state) in threads.items()
    ]
    marks = [
        (0, 0, 0, 0, 0, 0, 1, MAIN),
        (0, len(ticks) * TICK, device_ns, 0, operations, 0, 1, MAIN),
    ]
    record = Recorded(
        process=MAIN,
        notes={"operator_ns": 10},
        nodes=np.zeros(len(STACKS), [("kind", "i4")]),
        event_count=0,
        samples=lambda: np.array(rows, SAMPLE),
        marks=lambda: [np.array(marks, MARK)],
        events=lambda *_: [],
    )
    process = Process(record, STACKS, holds)
    loop = attribute(process, Steps(process, Boundaries([1]), 0, None), [])
    return loop.ns, {stack[0].name: (use.ns, use.blocked_ns) for stack, use in loop.items()}


def test_the_profilers_own_time_a_gpus_work_and_the_guards_are_taken_out():
    states = [State.WORKING] * 6 + [State.IN_PROFILER] * 2 + [State.MOVING, State.BLOCKED]
    ticks = [{MAIN: (1 + (number >= 4), state)} for number, state in enumerate(states)]
    ns, uses = loop_of(ticks, TICK, 60, [Hold(MAIN, 10 * TICK - 1, TICK)])
    assert ns == pytest.approx(5400)
    assert uses == {"a": (pytest.approx(3600), 0), "b": (pytest.approx(1800), 0)}


def test_a_blocked_threads_time_goes_to_whoever_works_meanwhile():
    waiting = {MAIN: (2, State.BLOCKED)}
    ticks = [{MAIN: (1, State.WORKING)}, *[{**waiting, WORKER: (3, State.WORKING)}] * 3, waiting]
    assert loop_of(ticks) == (5000, {"a": (1000, 0), "b": (1000, 4000), "c": (3000, 0)})


def test_a_wait_for_a_cpu_is_found_once_it_has_ended():
    waited = [0, 0, 0, 0, 3000, 3040, 3040]
    samples = np.array([(n * TICK, ns, TICK, 1, MAIN, 0) for n, ns in enumerate(waited)], SAMPLE)
    assert starved_of(samples, samples).tolist() == [False, True, True, True, False, False, False]
