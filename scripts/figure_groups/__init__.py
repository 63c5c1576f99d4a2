"""What the groups of figures share.

Each module here is a group. Its FIGURES maps a figure's name to a function that returns Markdown,
and one page holds that between the lines `<!-- figure: NAME -->` and `<!-- end -->`.
"""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from cuda_overhead.bench.results.metadata import machine_metadata


class Outcome(NamedTuple):
    output: str
    seconds: float
    megabytes: float  # the peak of its largest process


def command(*arguments: object) -> Outcome:
    """Run cuda-overhead in an empty folder. A command that fails gives no figure."""
    words = [sys.executable, "-m", "cuda_overhead", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(words, stdout=output, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, words)
        output.seek(0)
        return Outcome(output.read(), seconds, usage.ru_maxrss * 1024 / 1e6)


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def measured(name: str, markdown: str) -> str:
    """Add when, where and by which command a figure was measured."""
    return (
        f"{markdown}\n\n`python scripts/figures.py {name}` measured this on {date.today()}, with "
        f"no GPU, on {machine_metadata()['cpu_model_name']} with {os.cpu_count()} CPUs and "
        f"Python {platform.python_version()}."
    )
