"""Events, with timing disabled."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case


@case(calls=["cuEventCreate", "cuEventDestroy"])
def event_create_destroy(bench: Bench) -> Status:
    flags = int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)
    create, destroy = driver.cuEventCreate, driver.cuEventDestroy
    for _ in bench.loop():
        created, event = create(flags)
        destroyed = destroy(event)
    return [created, destroyed]


@case(calls=["cuEventRecord"], batch=BATCH)
def event_record(bench: Bench) -> Status:
    event, stream, record = bench.event(), bench.stream(), driver.cuEventRecord
    for _ in bench.loop():
        status = record(event, stream)
    return status


@case(calls=["cuEventQuery"])
def event_query(bench: Bench) -> Status:
    event, query = bench.event(), driver.cuEventQuery
    for _ in bench.loop():
        status = query(event)
    return status


@case(calls=["cuEventSynchronize"])
def event_synchronize(bench: Bench) -> Status:
    event, synchronize = bench.event(), driver.cuEventSynchronize
    for _ in bench.loop():
        status = synchronize(event)
    return status


@case(calls=["cuEventRecord"], batch=BATCH)
def event_record_int_handles(bench: Bench) -> Status:
    event, stream, record = int(bench.event()), int(bench.stream()), driver.cuEventRecord
    for _ in bench.loop():
        status = record(event, stream)
    return status


@case(calls=["cuEventRecordWithFlags"], batch=BATCH)
def event_record_with_flags(bench: Bench) -> Status:
    event, stream, record = bench.event(), bench.stream(), driver.cuEventRecordWithFlags
    for _ in bench.loop():
        status = record(event, stream, 0)
    return status
