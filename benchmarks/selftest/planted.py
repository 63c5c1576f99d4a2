"""A case file: one call, with pauses of known length. `selftest` runs it as it would a user's."""

import time

from cuda.bindings import driver

from cuda_overhead import Bench, Status, case

_CALLS_LEFT: dict[int, int] = {}  # until each case's next pause


def _record(bench: Bench, pause_ns: int, every: int) -> Status:
    event, stream, record = bench.event(), bench.stream(), driver.cuEventRecord
    left = _CALLS_LEFT.get(pause_ns, every)
    for _ in bench.loop():
        status = record(event, stream)
        left -= 1
        if not left:
            left, end = every, time.perf_counter_ns() + pause_ns
            while time.perf_counter_ns() < end:
                pass
    _CALLS_LEFT[pause_ns] = left
    return status


@case(twin="event.event_record")
def steady(bench: Bench) -> Status:
    return _record(bench, 0, 10**9)


@case(twin="event.event_record")
def pause_100_ms_in_20000(bench: Bench) -> Status:
    return _record(bench, 100_000_000, 20_000)


@case(twin="event.event_record")
def pause_10_ms_in_5000(bench: Bench) -> Status:
    return _record(bench, 10_000_000, 5_000)


@case(twin="event.event_record")
def pause_2_ms_in_5000(bench: Bench) -> Status:
    return _record(bench, 2_000_000, 5_000)
