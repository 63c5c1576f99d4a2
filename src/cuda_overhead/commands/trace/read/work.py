"""Summarising a saved trace."""

from cuda_overhead.commands.trace.nsys import open_trace
from cuda_overhead.commands.trace.read import Options
from cuda_overhead.commands.trace.summariser import Summariser
from cuda_overhead.output import show


def execute(options: Options) -> int:
    summariser = Summariser(options.summary)
    return show(summariser.document([open_trace(options.file, options.nsys)]), options.format)
