"""One long loop of a case, timed slice by slice, with a slice of the reference before every other.

The case's function runs once, so whatever it counts or collects in its variables goes on growing.
"""

import gc
import itertools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

from cuda_overhead.bench.model import REFERENCE, ArmId, Sample, Slice, Timing
from cuda_overhead.bench.protocol import Activity, Instrument, SliceRunner
from cuda_overhead.bench.worker.instruments.clock import timing_of

_LEAST_SLICES = 8
_MOST_NS = 5e9  # pauses and all


class _Loops(itertools.chain[None]):
    """Many of the harness's loops as one. No Python frame runs between two iterations."""

    finished = False
    drain_status = 0


@dataclass(frozen=True)
class Watch(Instrument[list[Sample[Timing]]]):
    quiet_ns: float  # how long it would last without its pauses, in the machine's fast state
    quickest_ns: Mapping[ArmId, float]  # an iteration, in the run so far
    reference_loops: int
    collects: bool = True

    def read(self, session: SliceRunner, piece: Slice) -> list[Sample[Timing]]:
        arm = REFERENCE._replace(environment=piece.arm.environment)
        reference = Slice(arm, self.reference_loops, lead=self.reference_loops // 8)
        samples: list[Sample[Timing]] = []

        def each_loop() -> Iterator[Any]:
            quickest = self.quickest_ns[piece.arm] * piece.loops
            deadline = time.monotonic_ns() + _MOST_NS
            for count in itertools.count(1):
                if count % 2:
                    started_ns = time.monotonic_ns()
                    loop = session.new_loop(reference)
                    session.run_control(reference.arm.form, loop)
                    samples.append(
                        Sample(reference.arm, 0, started_ns, reference.loops, timing_of(loop))
                    )
                session.announce(Activity(piece.arm))
                started_ns = time.monotonic_ns()
                yield (loop := session.new_loop(piece))
                samples.append(Sample(piece.arm, 0, started_ns, piece.loops, timing_of(loop)))
                quickest = min(quickest, loop.elapsed_ns + loop.drain_ns)
                loops.drain_status = loop.drain_status
                enough = count * quickest >= self.quiet_ns or time.monotonic_ns() > deadline
                if loop.drain_status or (enough and count >= _LEAST_SLICES):
                    loops.finished = True
                    return

        loops = cast(_Loops, _Loops.from_iterable(timed := each_loop()))
        if piece.arm.language == "cpp":  # a twin takes only the harness's own loop
            for loop in timed:
                session.run(piece.arm, loop)
            return samples
        # A process's imports leave one full collection due. In every fresh worker it would recur.
        if self.collects:
            gc.collect()
        session.run(piece.arm, loops)
        return samples
