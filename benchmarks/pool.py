"""The device's memory pool."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case

from ._driver import warm_pool


@case(
    calls=["cuMemAllocFromPoolAsync", "cuMemFreeAsync"],
    batch=BATCH,
    attribute="MEMORY_POOLS_SUPPORTED",
)
def alloc_from_pool_free(bench: Bench) -> Status:
    pool, stream = bench.once(warm_pool), bench.stream()
    allocate, free = driver.cuMemAllocFromPoolAsync, driver.cuMemFreeAsync
    for _ in bench.loop():
        allocated, pointer = allocate(1024, pool, stream)
        freed = free(pointer, stream)
    return [allocated, freed]


@case(calls=["cuMemPoolGetAttribute"], attribute="MEMORY_POOLS_SUPPORTED")
def pool_get_attribute(bench: Bench) -> Status:
    pool, get_attribute = bench.once(warm_pool), driver.cuMemPoolGetAttribute
    threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    for _ in bench.loop():
        status = get_attribute(pool, threshold)
    return status


@case(calls=["cuMemPoolTrimTo"], attribute="MEMORY_POOLS_SUPPORTED")
def pool_trim(bench: Bench) -> Status:
    pool, trim = bench.once(warm_pool), driver.cuMemPoolTrimTo
    for _ in bench.loop():
        status = trim(pool, 1 << 30)
    return status


@case(calls=["cuDeviceGetDefaultMemPool"], attribute="MEMORY_POOLS_SUPPORTED")
def device_get_default_pool(bench: Bench) -> Status:
    device, get_pool = bench.device(), driver.cuDeviceGetDefaultMemPool
    for _ in bench.loop():
        status = get_pool(device)
    return status
