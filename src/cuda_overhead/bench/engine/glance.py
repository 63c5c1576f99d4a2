"""One watch of each of many arms, which only decides whether the rounds will watch it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cuda_overhead.bench.engine.client import Worker
from cuda_overhead.bench.engine.values import as_round
from cuda_overhead.bench.model import ArmId, Slice
from cuda_overhead.bench.protocol import Measure
from cuda_overhead.bench.worker.instruments.clock import Clock
from cuda_overhead.bench.worker.instruments.watch import Watch
from cuda_overhead.stats.pauses import shows_pause, stall_share
from cuda_overhead.stats.series import Series


def glance(
    workers: Sequence[Worker],
    watch: Watch,
    slices: Sequence[Slice],
    known: Mapping[ArmId, Series],
) -> list[ArmId]:
    """The arms that show a pause. `known` has each one's slices, and the workers share the work.

    No figure comes from a glance, so its workers run at once, and its references are short.
    """
    watch = replace(watch, reference_loops=max(1, watch.reference_loops // 4), collects=False)
    shares = [(worker, slices[n :: len(workers)]) for n, worker in enumerate(workers)]
    for receive in [worker.send(Measure(Clock(), share)) for worker, share in shares]:
        receive()  # that warmed them
    replies = [worker.send(Measure(watch, share)) for worker, share in shares]
    stalls = stall_share(known.values())
    suspects = []
    for whole in [whole for receive in replies for whole in receive()]:
        own = [sample for sample in whole.value if sample.arm == whole.arm]
        references = [sample for sample in whole.value if sample.arm != whole.arm]
        arm = whole.arm._replace(variant="usual")
        series = known[arm]
        watched = as_round(own[:1], own, references, 0)
        if shows_pause(replace(series, rounds=(*series.rounds, watched)), stalls):
            suspects.append(arm)
    return suspects
