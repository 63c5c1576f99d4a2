"""Mark batches and ranges for `cuda-overhead trace script`.

That command puts this module on the script's path, so nothing needs installing. Outside a trace
the marks do nothing. It runs in the user's interpreter: keep it to the standard library of 3.8.
"""

from __future__ import annotations

import ctypes
import operator
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

__all__ = ["batch", "section"]

_path = os.environ.get("CUDA_OVERHEAD_MARKS")
_library = ctypes.PyDLL(_path) if _path else None
if _library:
    _library.marks_push.argtypes = (ctypes.c_char_p, ctypes.c_int64)


@contextmanager
def _marked(name: str, size: int) -> Iterator[None]:
    if _library:
        _library.marks_push(name.encode(errors="replace"), size)
    try:
        yield
    finally:
        if _library:
            _library.marks_pop()


@contextmanager
def batch(size: int = 1, name: str = "batch") -> Iterator[None]:
    """One batch of `size` items. Times per item and the throughput come from these."""
    if operator.index(size) < 1:
        raise ValueError("a batch has at least one item")
    with _marked(name, operator.index(size)):
        yield


def section(name: str) -> AbstractContextManager[None]:
    """A named range. Ranges may nest."""
    return _marked(name, 0)
