"""The options of `exec`."""

from typing import NamedTuple

from cuda_overhead.commands import flags

EXAMPLE = "cuda-overhead exec -- pytest tests/ -x"


class Options(NamedTuple):
    strict: bool = flags.switch(
        "--strict", help="also check each kernel's arguments, and name each rule that a call broke"
    )
    rest: list[str] = flags.AFTER_DASHES
