"""One arm under a stock pyperf.Runner, for `run --isolated`."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

from cuda_overhead.bench.model import ArmId, Slice
from cuda_overhead.bench.protocol import WORKER_PROGRAM, Activity, Setup
from cuda_overhead.bench.worker.session import Session


def run_under_pyperf(setup: Setup, arm: ArmId, announce: Callable[[Activity], object]) -> None:
    import pyperf  # other workers run in environments that lack it

    @cache
    def session() -> Session:
        """Opened at the first timing, so that pyperf's manager process never holds a context."""
        cleanup.callback((opened := Session(setup, announce)).close)
        return opened

    with ExitStack() as cleanup:
        runner = pyperf.Runner(program_args=("-c", WORKER_PROGRAM, sys.argv.pop(1)))
        runner.bench_time_func(
            str(arm.form), lambda loops: session().time(Slice(arm, loops)).elapsed_ns / 1e9
        )
