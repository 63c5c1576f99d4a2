"""The options of `exec`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags
from cuda_overhead.cli import options as shared

EXAMPLE = "cuda-overhead exec -- pytest tests/ -x"


class Options(NamedTuple):
    strict: bool = flags.switch(
        "--strict", help="also check each kernel's arguments, and name each rule that a call broke"
    )
    allowed: list[Path] = shared.ALLOW_WRITES
    rest: list[str] = flags.AFTER_DASHES
