"""One arm under a stock pyperf.Runner, for `run --isolated`. The first argument is a job file."""

import json
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyperf

from cuda_overhead.protocol import Setup, Slice

if TYPE_CHECKING:
    from cuda_overhead.worker.session import Session


def main() -> None:
    path = sys.argv.pop(1)
    job = json.loads(Path(path).read_text("utf-8"))

    @cache
    def session() -> "Session":
        """Opened at the first timing, so that pyperf's manager process never holds a context."""
        from cuda_overhead.worker.session import Session

        opened = Session(Setup(**job["setup"]))
        cleanup.callback(opened.device.close)
        cleanup.callback(opened.release, job["case"])
        return opened

    def time_loops(loops: int) -> float:
        return session().time(Slice(job["case"], job["side"], loops)).elapsed_ns / 1e9

    with ExitStack() as cleanup:
        runner = pyperf.Runner(program_args=("-c", job["program"], path))
        runner.bench_time_func(job["case"], time_loops)
