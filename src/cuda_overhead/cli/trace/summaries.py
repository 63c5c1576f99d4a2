"""The options and the last steps that `trace script` and `trace read` share."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cuda_overhead.cli import options as shared
from cuda_overhead.report.record import Report

if TYPE_CHECKING:
    from cuda_overhead.analysis.binding_cost import Measured
    from cuda_overhead.nsight.events import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--warmup-batches",
        type=shared.at_least(0),
        default=0,
        metavar="N",
        help="leave out the first batches",
    )
    parser.add_argument("--batch-range", metavar="NAME", help="the NVTX range that is one batch")
    shared.add_costs(parser, "estimate the cost of the driver calls")
    shared.add_tool(parser, "nsys")
    shared.add_format(parser)


@dataclass(frozen=True)
class Summariser:
    warmup: int
    batch_range: str | None
    measured: Sequence["Measured"] | None
    launch_case: str | None

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> "Summariser":
        return cls(
            options.warmup_batches,
            options.batch_range,
            shared.costs_from(options),
            options.launch_case,
        )

    def report(self, traces: Sequence["Trace"]) -> Report:
        from cuda_overhead.analysis.binding_cost import binding_costs
        from cuda_overhead.nsight.batches import with_batches, without_warmup
        from cuda_overhead.nsight.summary import summarise
        from cuda_overhead.report.traces import trace_report

        marked = (with_batches(trace, self.batch_range, self.warmup > 0) for trace in traces)
        summary = summarise([without_warmup(trace, self.warmup) for trace in marked])
        if self.measured is None:
            return trace_report(summary, None)
        counts = {
            c.name: c.direct_count for c in summary.calls if c.api == "driver" and c.direct_count
        }
        return trace_report(summary, binding_costs(counts, self.measured, self.launch_case))
