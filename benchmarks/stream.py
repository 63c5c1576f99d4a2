"""Non-blocking streams."""

from cuda.bindings import driver

from cuda_overhead.cases import Bench, Status, case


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
