"""Show where the time goes, with Nsight Systems."""

import argparse

from cuda_overhead.cli.options import add_commands
from cuda_overhead.cli.trace import cases, read, script

EXAMPLE = "cuda-overhead trace script train.py --warmup-batches 2 -- --epochs 1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_commands(parser, (cases, script, read))
