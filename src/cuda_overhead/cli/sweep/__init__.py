"""Fill a CSV database, a release or an architecture at a time."""

import argparse

from cuda_overhead.cli.options import add_commands
from cuda_overhead.cli.sweep import arch, versions

EXAMPLE = versions.EXAMPLE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_commands(parser, (versions, arch))
