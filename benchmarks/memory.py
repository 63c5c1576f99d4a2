"""Allocation and small copies."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case

from ._driver import warm_pool


@case(calls=["cuMemAlloc", "cuMemFree"])
def mem_alloc_free(bench: Bench) -> Status:
    bench.memory(1024)  # keeps the page mapped, so that the loop times the calls and no remapping
    allocate, free = driver.cuMemAlloc, driver.cuMemFree
    for _ in bench.loop():
        allocated, pointer = allocate(1024)
        freed = free(pointer)
    return [allocated, freed]


@case(calls=["cuMemAllocAsync", "cuMemFreeAsync"], batch=BATCH, attribute="MEMORY_POOLS_SUPPORTED")
def mem_alloc_async_free_async(bench: Bench) -> Status:
    bench.once(warm_pool)
    stream, allocate, free = bench.stream(), driver.cuMemAllocAsync, driver.cuMemFreeAsync
    for _ in bench.loop():
        allocated, pointer = allocate(1024, stream)
        freed = free(pointer, stream)
    return [allocated, freed]


# A pageable copy returns before its transfer ends. In a batch, Python's time would hide behind it.
@case(calls=["cuMemcpyHtoD"], batch=1, faster="memory.memcpy_htod_address")
def memcpy_htod(bench: Bench) -> Status:
    device, host, copy = bench.memory(8), bench.host_array(8), driver.cuMemcpyHtoD
    for _ in bench.loop():
        status = copy(device, host, 8)
    return status


@case(calls=["cuMemcpyDtoH"], batch=BATCH)
def memcpy_dtoh(bench: Bench) -> Status:
    device, host, copy = bench.memory(8), bench.host_array(8), driver.cuMemcpyDtoH
    for _ in bench.loop():
        status = copy(host, device, 8)
    return status


@case(calls=["cuMemcpyDtoD"], batch=BATCH)
def memcpy_dtod(bench: Bench) -> Status:
    (destination, source), copy = bench.allocations(2, 8), driver.cuMemcpyDtoD
    for _ in bench.loop():
        status = copy(destination, source, 8)
    return status


@case(calls=["cuMemcpyHtoD"], batch=1)
def memcpy_htod_address(bench: Bench) -> Status:
    device, host, copy = bench.memory(8), bench.host_array(8).ctypes.data, driver.cuMemcpyHtoD
    for _ in bench.loop():
        status = copy(device, host, 8)
    return status


@case(calls=["cuMemGetInfo"])
def mem_get_info(bench: Bench) -> Status:
    get_info = driver.cuMemGetInfo
    for _ in bench.loop():
        status = get_info()
    return status


@case(calls=["cuMemGetAddressRange"])
def mem_get_address_range(bench: Bench) -> Status:
    device, get_range = bench.memory(1024), driver.cuMemGetAddressRange
    for _ in bench.loop():
        status = get_range(device)
    return status
