"""A neighbour that keeps one core busy, for the benchmarks in this folder."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def other_core_busy(wanted: bool) -> Iterator[None]:
    code = "while True: sorted(str(n) for n in range(100_000))" if wanted else ""
    with subprocess.Popen([sys.executable, "-c", code]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()
