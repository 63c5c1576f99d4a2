"""Summarising a saved trace."""

from cuda_overhead.cli.commands.trace.read import Options
from cuda_overhead.output import show
from cuda_overhead.traces.nsys.run import open_trace
from cuda_overhead.traces.summariser import Summariser


def execute(options: Options) -> int:
    summariser = Summariser(options.summary)
    return show(summariser.document([open_trace(options.file, options.nsys)]), options.format)
