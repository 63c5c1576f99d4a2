"""The options of `doctor`."""

from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead doctor --driver gpu --device 1"


class Options(NamedTuple):
    hardware: shared.Hardware = flags.NESTED
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED
