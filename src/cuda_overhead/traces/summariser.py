"""Turning traces into the document of `trace script` and `trace read`."""

from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.bench.results.binding_cost import binding_costs
from cuda_overhead.output import Document
from cuda_overhead.profiler.costs import read_costs
from cuda_overhead.traces.batches import with_batches, without_warmup
from cuda_overhead.traces.document import trace_document
from cuda_overhead.traces.events import Trace
from cuda_overhead.traces.numbered import merged
from cuda_overhead.traces.summary import summarise


class Summariser:
    """Summarises traces by their batches. The files of costs are read at once, before any run."""

    def __init__(
        self, warmup: int, batch_range: str | None, costs: Sequence[Path], launch_case: str | None
    ) -> None:
        self._warmup = warmup
        self._batch_range = batch_range
        self._launch_case = launch_case
        self._measured = read_costs(costs, launch_case)

    def document(self, traces: Sequence[Trace]) -> Document:
        marked = (
            merged(with_batches(trace, self._batch_range, self._warmup > 0)) for trace in traces
        )
        summary = summarise([without_warmup(trace, self._warmup) for trace in marked])
        if self._measured is None:
            return trace_document(summary, None)
        counts = {
            c.name: c.direct_count for c in summary.calls if c.api == "driver" and c.direct_count
        }
        return trace_document(summary, binding_costs(counts, self._measured, self._launch_case))
