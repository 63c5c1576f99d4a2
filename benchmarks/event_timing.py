"""Events that keep a time."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case
from cuda_overhead.bench.cases.status import checked

from ._driver import second_version


def timed_events(bench: Bench) -> tuple[Any, Any]:
    start, end = checked("cuEventCreate", 0), checked("cuEventCreate", 0)
    for event in (start, end):
        bench.defer(checked, "cuEventDestroy", event)
        checked("cuEventRecord", event, bench.stream())
    return start, end


@case(calls=["cuEventRecord"], batch=BATCH)
def event_record_timed(bench: Bench) -> Status:
    event, stream = bench.once(timed_events)[0], bench.stream()
    record = driver.cuEventRecord
    for _ in bench.loop():
        status = record(event, stream)
    return status


@case(calls=["cuEventElapsedTime"], driver=(12, 8))
def event_elapsed_time(bench: Bench) -> Status:
    start, end = bench.once(timed_events)
    elapsed_time = second_version("cuEventElapsedTime")
    for _ in bench.loop():
        status = elapsed_time(start, end)
    return status
