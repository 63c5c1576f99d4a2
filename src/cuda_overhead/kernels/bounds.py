"""The sizes of block that a kernel allows, which its PTX states and no log does."""

import math
import re
from typing import NamedTuple

DEFAULT_BLOCK_SIZE = 256
_ENTRY = re.compile(r"\.entry\s+([\w$]+)(?![\w$])([^{;]*)\{")
_DIRECTIVE = re.compile(r"\.(max|req)ntid\s+(\d+(?:\s*,\s*\d+)*)")


class Bounds(NamedTuple):
    most: int = 1024
    exact: bool = False

    def default_size(self) -> int:
        return self.most if self.exact else min(self.most, DEFAULT_BLOCK_SIZE)

    def allow(self, size: int) -> bool:
        return size == self.most if self.exact else size <= self.most

    def __str__(self) -> str:
        if self.exact:
            return f"its __block_size__ is {self.most} threads"
        return f"its __launch_bounds__ allow {self.most} threads"


def bounds_in(ptx: str) -> dict[str, Bounds]:
    """By mangled name."""
    return {
        name: Bounds(math.prod(map(int, found[2].split(","))), found[1] == "req")
        for name, head in _ENTRY.findall(ptx)
        if (found := _DIRECTIVE.search(head))
    }
