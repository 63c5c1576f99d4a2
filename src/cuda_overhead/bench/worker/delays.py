"""The selftest's cases, and a way to time their delays that shares nothing with the harness."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status
from cuda_overhead.bench.cases.declare import Case
from cuda_overhead.bench.model import Form
from cuda_overhead.bench.protocol import Delay, DelayCase
from cuda_overhead.bench.worker.session import Session

_BLOCK_NS = 300_000


def _delayed_call(delay: Any, setting: int, bench: Bench) -> Status:
    get_current = driver.cuCtxGetCurrent
    for _ in bench.loop():
        status = get_current()
        delay(setting)
    return status


def _delay_alone(delay: Any, setting: int, bench: Bench) -> Status:
    for _ in bench.loop():
        delay(setting)
    return driver.cuCtxGetCurrent()


def make_cases(session: Session, delays: Mapping[Form, DelayCase]) -> dict[Form, Case]:
    return {
        form: Case(
            partial(
                _delayed_call if with_call else _delay_alone,
                getattr(session.native, f"{kind}_delay"),
                setting,
            ),
            ("cuCtxGetCurrent",),
            batch,
            twin="controls.delay",
            constants={"KIND": kind, "SETTING": str(setting)},
        )
        for form, ((kind, setting), batch, with_call) in delays.items()
    }


def time_plainly(
    session: Session, delays: Sequence[Delay], blocks: int
) -> dict[Delay, list[float]]:
    """Nanoseconds a call, by Python's clock around a bare C++ loop, for each kind and setting."""
    found: dict[Delay, list[float]] = {delay: [] for delay in delays}
    for _ in range(blocks):
        for (kind, setting), times in found.items():
            count = _BLOCK_NS // (setting + 60)
            started = time.perf_counter_ns()
            session.native.repeat_delay(kind, setting, count)
            times.append((time.perf_counter_ns() - started) / count)
    return found
