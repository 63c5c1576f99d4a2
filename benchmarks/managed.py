"""Managed memory."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case
from cuda_overhead.bench.cases.status import checked

from ._driver import second_version


def managed_memory(bench: Bench) -> Any:
    pointer = checked("cuMemAllocManaged", 4096, int(driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL))
    bench.defer(checked, "cuMemFree", pointer)
    return pointer


def on_device(bench: Bench) -> Any:
    location = driver.CUmemLocation()
    location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    location.id = bench.device_ordinal()
    return location


@case(calls=["cuMemAllocManaged", "cuMemFree"], attribute="MANAGED_MEMORY")
def managed_alloc_free(bench: Bench) -> Status:
    bench.once(managed_memory)  # keeps the driver's block of managed pages alive
    flags = int(driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL)
    allocate, free = driver.cuMemAllocManaged, driver.cuMemFree
    for _ in bench.loop():
        allocated, pointer = allocate(1024, flags)
        freed = free(pointer)
    return [allocated, freed]


@case(
    calls=["cuMemPrefetchAsync"], batch=BATCH, attribute="CONCURRENT_MANAGED_ACCESS", driver=(12, 2)
)
def prefetch_async(bench: Bench) -> Status:
    stream, prefetch = bench.stream(), second_version("cuMemPrefetchAsync")
    pointer, location = bench.once(managed_memory), on_device(bench)
    for _ in bench.loop():
        status = prefetch(pointer, 4096, location, 0, stream)
    return status


@case(calls=["cuMemAdvise"], attribute="CONCURRENT_MANAGED_ACCESS", driver=(12, 2))
def advise(bench: Bench) -> Status:
    pointer, location = bench.once(managed_memory), on_device(bench)
    advice = driver.CUmem_advise.CU_MEM_ADVISE_SET_PREFERRED_LOCATION
    set_advice = second_version("cuMemAdvise")
    for _ in bench.loop():
        status = set_advice(pointer, 4096, advice, location)
    return status
