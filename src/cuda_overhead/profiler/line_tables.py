"""From an offset in a code object's bytecode to its line. The program's Python may not be ours."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

# The kinds of entry in Objects/locations.md of CPython, from 3.11 on.
_ONE_LINE, _NO_COLUMNS, _LONG = 10, 13, 14


def _signed_varint(data: bytes) -> int:
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 63) << shift, shift + 6
        if not byte & 64:
            break
    return -(value >> 1) if value & 1 else value >> 1


def _entries(table: bytes) -> Iterator[tuple[int, int]]:
    """Each is a length in bytes, and what it adds to the line."""
    for at, first in enumerate(table):
        if first & 128:  # only an entry's first byte has this bit
            kind = first >> 3 & 15
            length = 2 * ((first & 7) + 1)
            if kind in (_NO_COLUMNS, _LONG):
                yield length, _signed_varint(table[at + 1 : at + 7])
            else:
                yield length, kind - _ONE_LINE if _ONE_LINE <= kind < _NO_COLUMNS else 0


def _entries_of_3_10(table: bytes) -> Iterator[tuple[int, int]]:
    for length, change in zip(table[::2], memoryview(table[1::2]).cast("b"), strict=False):
        yield length, 0 if change == -128 else change


@lru_cache(4096)
def _decoded(table: bytes, is_3_10: bool) -> tuple[list[int], list[int]]:
    ends = []
    changes = []
    end = 0
    change = 0
    for length, step in _entries_of_3_10(table) if is_3_10 else _entries(table):
        end, change = end + length, change + step
        ends.append(end)
        changes.append(change)
    return ends, changes


def line_at(table: bytes, first_line: int, offset: int, python_version: str) -> int:
    ends, changes = _decoded(table, python_version.startswith("3.10."))
    number = min(bisect_right(ends, offset), len(ends) - 1)
    return first_line + (changes[number] if ends else 0)
