"""How each GPU spent the whole trace, and why it waited."""

from dataclasses import dataclass

import numpy as np

from cuda_overhead.commands.trace import projection
from cuda_overhead.commands.trace.coverage import fresh_time
from cuda_overhead.commands.trace.events import Trace

# The GPU is said to wait for the CPU when it does so for this share of the time.
WAITING_SHARE = 0.25
# Beside longer work, no launch is slow enough to matter: the GPU waits for something else.
SHORT_WORK_NS = 100_000
# No launch takes this long, unless it loads or compiles its kernel.
LONG_WAIT_NS = 1_000_000
# Fewer waits than this show no habit of the program.
FEWEST_WAITS = 5


@dataclass(frozen=True)
class DeviceSummary:
    """Its fields are the keys of the JSON output."""

    trace: int
    device: int
    span_ns: int
    busy_ns: int
    waiting_share: float
    waits_for_cpu: bool
    launch_bound: bool
    launch_bound_between_waits: bool  # if the long waits are left out
    pieces: int
    long_waits: int
    long_waits_ns: int
    longest_wait_ns: int
    longest_wait_call: str | None  # a call that fills most of it, if it is a long one


def _call_during(trace: Trace, launcher: int, start: int, end: int) -> str | None:
    calls = trace.calls.take(trace.calls.thread == trace.calls.thread[launcher])
    shared = np.minimum(calls.end, end) - np.maximum(calls.start, start)
    best = np.lexsort((calls.start, -shared))[0]  # of a call and those inside it, the outer one
    return trace.names[calls.name[best]] if 2 * shared[best] > end - start else None


def device_summaries(number: int, trace: Trace) -> list[DeviceSummary]:
    launcher = projection.launching_calls(trace.calls, trace.work)
    since, starved = projection.starvation(trace.work, projection.submission_times(trace, launcher))
    found = []
    for device in np.unique(trace.work.device).tolist():
        chosen = np.flatnonzero(trace.work.device == device)
        work, waits = trace.work.take(chosen[np.argsort(trace.work.start[chosen])]), starved[chosen]
        span = int(work.end.max() - work.start[0])
        busy = int(fresh_time(work.start, work.end, np.zeros_like(work.start)).sum())
        long, short = waits[waits >= LONG_WAIT_NS], waits[(waits > 0) & (waits < LONG_WAIT_NS)]
        may_be_bound = busy < SHORT_WORK_NS * len(work) and len(short) >= FEWEST_WAITS
        piece, call = chosen[waits.argmax()], None
        if len(long):
            call = _call_during(trace, launcher[piece], since[piece], since[piece] + waits.max())
        waiting = int(waits.sum()) / max(span, 1)
        found.append(
            DeviceSummary(
                trace=number,
                device=device,
                span_ns=span,
                busy_ns=busy,
                waiting_share=waiting,
                waits_for_cpu=waiting >= WAITING_SHARE,
                launch_bound=may_be_bound and bool(short.sum() >= WAITING_SHARE * span),
                launch_bound_between_waits=may_be_bound
                and bool(short.sum() >= WAITING_SHARE * (span - long.sum())),
                pieces=len(work),
                long_waits=len(long),
                long_waits_ns=int(long.sum()),
                longest_wait_ns=int(waits.max()),
                longest_wait_call=call,
            )
        )
    return found
