"""Giving the bindings' machine code a new place in physical memory."""

import contextlib
import os
from pathlib import Path


def copy_code() -> int:
    """Make this process's own copy of the bindings' code pages, and return its size.

    A library stays where the page cache first put it. That place decides what it collides with in
    the processor's caches, so two copies of one file can differ by 5% in every round. Writing a
    page to itself makes the kernel copy it, which turns that bias into noise between rounds.
    """
    copied = 0
    with contextlib.suppress(OSError), Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            span, permissions = line.split()[:2]
            if permissions == b"r-xp" and b"/cuda/bindings/" in line:
                start, end = (int(address, 16) for address in span.split(b"-"))
                code = os.pread(memory.fileno(), end - start, start)
                copied += os.pwrite(memory.fileno(), code, start)
    return copied
