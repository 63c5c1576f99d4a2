"""From the clock's samples to the values that a result holds."""

import bisect
import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from cuda_overhead.bench.model import Sample, Timing
from cuda_overhead.stats.series import Round

_LEAST_NS = 0.1
Samples = Sequence[Sample[Timing]]


def net_seconds(elapsed_ns: float, batches: int, batch_cost: float, loops: int) -> float:
    """Take off the cost of the batches. pyperf wants a value above 0.

    A lone batch that is shorter than an empty one usually is stays as it was timed. Many such
    batches mean a call too quick to show beside the clock.
    """
    net = elapsed_ns - batches * batch_cost
    if batches > 1:
        return max(net / loops, _LEAST_NS) / 1e9
    return (net if net >= 1 else max(1, elapsed_ns)) / loops / 1e9


def _as_stored(seconds: float) -> float:
    """With the digits that a file keeps, so that `compare` repeats a run's figures exactly."""
    return float(f"{seconds * 1e9:.5g}") / 1e9


def as_round(samples: Samples, watch: Samples, references: Samples, batch_cost: float) -> Round:
    """One arm's samples from one worker, with all of that worker's references."""

    def net(sample: Sample[Timing]) -> float:
        return net_seconds(sample.value.elapsed_ns, sample.value.batches, batch_cost, sample.loops)

    def beside(sample: Sample[Timing]) -> float:
        own = references[
            bisect.bisect(references, sample.started_ns, key=lambda s: s.started_ns) - 1
        ]
        return _as_stored(own.value.elapsed_ns / own.loops / 1e9)

    counted = [sample for sample in samples if not sample.warmup]
    first = samples[0]
    started = datetime.now() - timedelta(
        microseconds=(time.monotonic_ns() - first.started_ns) / 1e3
    )
    return Round(
        values=tuple(map(net, counted)),
        number=first.round,
        loops=first.loops,
        warmups=tuple(net(sample) for sample in samples if sample.warmup),
        date=started.isoformat(" "),
        watch=tuple(_as_stored(net(sample)) for sample in watch),
        watch_loops=watch[0].loops if watch else 0,
        references=tuple(map(beside, [*counted, *watch])),
    )
