"""Virtual memory, one unit of the device's granularity at a time."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case
from cuda_overhead.bench.cases.status import checked


def properties(bench: Bench) -> Any:
    wanted = driver.CUmemAllocationProp()
    wanted.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    wanted.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    wanted.location.id = bench.device_ordinal()
    return wanted


def granularity(bench: Bench) -> int:
    minimum = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    return int(checked("cuMemGetAllocationGranularity", properties(bench), minimum))


def unmapped(bench: Bench) -> tuple[Any, Any]:
    """An address range, and physical memory to map there."""
    size = bench.once(granularity)
    start = checked("cuMemAddressReserve", size, size, 0, 0)
    bench.defer(checked, "cuMemAddressFree", start, size)
    handle = checked("cuMemCreate", size, properties(bench), 0)
    bench.defer(checked, "cuMemRelease", handle)
    return start, handle


@case(calls=["cuMemGetAllocationGranularity"], attribute="VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED")
def get_granularity(bench: Bench) -> Status:
    wanted, get = properties(bench), driver.cuMemGetAllocationGranularity
    minimum = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    for _ in bench.loop():
        status = get(wanted, minimum)
    return status


@case(
    calls=["cuMemAddressReserve", "cuMemAddressFree"],
    attribute="VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED",
)
def address_reserve_free(bench: Bench) -> Status:
    size = bench.once(granularity)
    reserve, free = driver.cuMemAddressReserve, driver.cuMemAddressFree
    for _ in bench.loop():
        reserved, start = reserve(size, 0, 0, 0)
        freed = free(start, size)
    return [reserved, freed]


@case(calls=["cuMemCreate", "cuMemRelease"], attribute="VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED")
def create_release(bench: Bench) -> Status:
    size, wanted = bench.once(granularity), properties(bench)
    create, release = driver.cuMemCreate, driver.cuMemRelease
    for _ in bench.loop():
        created, handle = create(size, wanted, 0)
        released = release(handle)
    return [created, released]


@case(
    calls=["cuMemMap", "cuMemSetAccess", "cuMemUnmap"],
    attribute="VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED",
)
def map_set_access_unmap(bench: Bench) -> Status:
    size, (start, handle) = bench.once(granularity), bench.once(unmapped)
    access = [driver.CUmemAccessDesc()]
    access[0].location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    access[0].location.id = bench.device_ordinal()
    access[0].flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    map_memory, set_access, unmap = driver.cuMemMap, driver.cuMemSetAccess, driver.cuMemUnmap
    for _ in bench.loop():
        mapped = map_memory(start, size, 0, handle, 0)
        opened = set_access(start, size, access, 1)
        removed = unmap(start, size)
    return [mapped, opened, removed]
