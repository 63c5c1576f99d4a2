"""Running cpp/profiler/sampler.cpp in a thread of ours."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuda_overhead.support.installation import built_file
from cuda_overhead.support.signals import start_thread


@contextmanager
def sampling(folder: Path) -> Iterator[None]:
    """Sample each process whose record appears in the folder."""
    library = ctypes.CDLL(str(built_file("libsampler.so")))
    should_stop = ctypes.c_int(0)
    thread = start_thread(
        lambda: library.samplerRun(os.fsencode(folder), ctypes.byref(should_stop))
    )
    try:
        yield
    finally:
        should_stop.value = 1
        thread.join()
