"""Allocation and small copies."""

from cuda.bindings import driver

from cuda_overhead.cases import BATCH, Bench, Status, case


@case(calls=["cuMemAlloc", "cuMemFree"])
def mem_alloc_free(bench: Bench) -> Status:
    bench.memory(1024)  # keeps the page mapped, so that the loop times the calls and no remapping
    allocate, free = driver.cuMemAlloc, driver.cuMemFree
    for _ in bench.loop():
        allocated, pointer = allocate(1024)
        freed = free(pointer)
    return [allocated, freed]


@case(calls=["cuMemAllocAsync", "cuMemFreeAsync"], batch=BATCH)
def mem_alloc_async_free_async(bench: Bench) -> Status:
    bench.pool_memory(1024)
    stream, allocate, free = bench.stream(), driver.cuMemAllocAsync, driver.cuMemFreeAsync
    for _ in bench.loop():
        allocated, pointer = allocate(1024, stream)
        freed = free(pointer, stream)
    return [allocated, freed]


@case(calls=["cuMemcpyHtoD"], batch=BATCH)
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
