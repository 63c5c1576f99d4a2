"""The options of `selftest`."""

from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead selftest --driver host"


class Options(NamedTuple):
    hardware: shared.Hardware = flags.NESTED
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED
