"""The options of `verify`."""

from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead verify -b launch"
TAKES_SETTINGS = True


class Options(NamedTuple):
    selection: shared.Selection = flags.NESTED
    via: list[str] = shared.VIA
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED
