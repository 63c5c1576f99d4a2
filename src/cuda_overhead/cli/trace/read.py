"""Summarise a trace that exists already."""

import argparse
import sys
from pathlib import Path

from cuda_overhead.cli.trace import summaries

EXAMPLE = "cuda-overhead trace read report.sqlite --costs results-python.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .sqlite export, or an .nsys-rep")
    summaries.add_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.nsight.nsys import open_trace
    from cuda_overhead.report.render import render

    summariser = summaries.Summariser.from_options(options)
    render(summariser.report([open_trace(options.file, options.nsys)]), options.format, sys.stdout)
    return 0
