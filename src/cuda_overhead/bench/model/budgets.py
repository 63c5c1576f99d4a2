"""A case's own limit: a time such as 2us, or a multiple of its baseline's such as 1.2x."""

import re
from typing import NamedTuple

from cuda_overhead.support.units import format_target, parse_ns

# Stands for a budget where a case has no baseline, and the user has chosen the target.
THE_TARGET = "target"


class Budget(NamedTuple):
    ns: float | None = None
    times: float | None = None

    def __str__(self) -> str:
        return format_target(self.ns) if self.ns else f"{self.times:g}x"


def parse_budget(text: object) -> Budget:
    try:
        found = re.fullmatch(r"\s*([0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+)\s*[xX×]\s*", str(text))
        if found and float(found[1]):
            return Budget(times=float(found[1]))
        return Budget(ns=parse_ns(str(text)))
    except ValueError:
        raise ValueError(
            f'budget must be a time such as "2us", or a multiple such as "1.2x", and is {text!r}'
        ) from None
