"""The last steps that `trace script` and `trace read` share."""

from collections.abc import Sequence

from cuda_overhead.bench.results.binding_cost import binding_costs
from cuda_overhead.cli.commands.trace import SummaryOptions
from cuda_overhead.output import Document
from cuda_overhead.profiler.costs import read_costs
from cuda_overhead.traces.batches import with_batches, without_warmup
from cuda_overhead.traces.document import trace_document
from cuda_overhead.traces.events import Trace
from cuda_overhead.traces.numbered import merged
from cuda_overhead.traces.summary import summarise


class Summariser:
    def __init__(self, options: SummaryOptions) -> None:
        self._options = options
        self._measured = read_costs(options.costs, options.launch_case)

    def document(self, traces: Sequence[Trace]) -> Document:
        warmup, batch_range, _, launch_case = self._options
        marked = (merged(with_batches(trace, batch_range, warmup > 0)) for trace in traces)
        summary = summarise([without_warmup(trace, warmup) for trace in marked])
        if self._measured is None:
            return trace_document(summary, None)
        counts = {
            c.name: c.direct_count for c in summary.calls if c.api == "driver" and c.direct_count
        }
        return trace_document(summary, binding_costs(counts, self._measured, launch_case))
