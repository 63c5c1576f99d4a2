"""Non-blocking streams."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case


@case(calls=["cuStreamCreate", "cuStreamDestroy"])
def stream_create_destroy(bench: Bench) -> Status:
    flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
    create, destroy = driver.cuStreamCreate, driver.cuStreamDestroy
    for _ in bench.loop():
        created, stream = create(flags)
        destroyed = destroy(stream)
    return [created, destroyed]


@case(calls=["cuStreamQuery"])
def stream_query(bench: Bench) -> Status:
    stream, query = bench.stream(), driver.cuStreamQuery
    for _ in bench.loop():
        status = query(stream)
    return status


@case(calls=["cuStreamSynchronize"])
def stream_synchronize(bench: Bench) -> Status:
    stream, synchronize = bench.stream(), driver.cuStreamSynchronize
    for _ in bench.loop():
        status = synchronize(stream)
    return status


@case(calls=["cuStreamWaitEvent"], batch=BATCH)
def stream_wait_event(bench: Bench) -> Status:
    stream, event, wait = bench.stream(), bench.event(), driver.cuStreamWaitEvent
    for _ in bench.loop():
        status = wait(stream, event, 0)
    return status


@case(calls=["cuStreamCreateWithPriority", "cuStreamDestroy"])
def stream_create_with_priority(bench: Bench) -> Status:
    flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
    create, destroy = driver.cuStreamCreateWithPriority, driver.cuStreamDestroy
    for _ in bench.loop():
        created, stream = create(flags, -1)
        destroyed = destroy(stream)
    return [created, destroyed]


@case(calls=["cuStreamGetPriority"])
def stream_get_priority(bench: Bench) -> Status:
    stream, get_priority = bench.stream(), driver.cuStreamGetPriority
    for _ in bench.loop():
        status = get_priority(stream)
    return status


@case(calls=["cuStreamGetFlags"])
def stream_get_flags(bench: Bench) -> Status:
    stream, get_flags = bench.stream(), driver.cuStreamGetFlags
    for _ in bench.loop():
        status = get_flags(stream)
    return status


@case(calls=["cuCtxGetStreamPriorityRange"])
def stream_priority_range(bench: Bench) -> Status:
    get_range = driver.cuCtxGetStreamPriorityRange
    for _ in bench.loop():
        status = get_range()
    return status
