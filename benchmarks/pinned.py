"""Page-locked host memory."""

import mmap

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case


def host_page(bench: Bench) -> int:
    start = int(bench.host_array(2 * mmap.PAGESIZE).ctypes.data)
    return start + -start % mmap.PAGESIZE


@case(calls=["cuMemHostAlloc", "cuMemFreeHost"])
def host_alloc_free(bench: Bench) -> Status:
    bench.pinned_memory(1024)  # keeps the driver's block of pinned pages alive
    allocate, free = driver.cuMemHostAlloc, driver.cuMemFreeHost
    for _ in bench.loop():
        allocated, pointer = allocate(1024, 0)
        freed = free(pointer)
    return [allocated, freed]


@case(calls=["cuMemHostRegister", "cuMemHostUnregister"], attribute="HOST_REGISTER_SUPPORTED")
def host_register_unregister(bench: Bench) -> Status:
    page = bench.once(host_page)
    register, unregister = driver.cuMemHostRegister, driver.cuMemHostUnregister
    for _ in bench.loop():
        registered = register(page, 4096, 0)
        unregistered = unregister(page)
    return [registered, unregistered]


@case(calls=["cuMemHostGetDevicePointer"], attribute="CAN_MAP_HOST_MEMORY")
def host_get_device_pointer(bench: Bench) -> Status:
    host, get_pointer = bench.pinned_memory(8), driver.cuMemHostGetDevicePointer
    for _ in bench.loop():
        status = get_pointer(host, 0)
    return status
