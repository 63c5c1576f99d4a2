"""Print the verdicts from two result files."""

import argparse
from pathlib import Path

from cuda_overhead.cli.options import add_format, add_verdict_options

EXAMPLE = "cuda-overhead compare results-cpp.json results-python.json --target 500ns"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cpp", type=Path, metavar="CPP.json", help="pyperf file of the C++ side")
    parser.add_argument("python", type=Path, metavar="PYTHON.json", help="and of the Python side")
    add_verdict_options(parser, "the run's, else 1us")
    add_format(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.comparison import compare
    from cuda_overhead.cli.verdicts import show
    from cuda_overhead.results.read import load

    found = compare(load(options.cpp), load(options.python), options.target)
    return show(found, options.format, options.check)
