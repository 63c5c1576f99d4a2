"""Asynchronous copies and memsets, in one, two and three dimensions."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case


def describe_copy(copy: Any, destination: object, source: object) -> Any:
    """Fill in a copy of 4 rows of 16 bytes, between allocations with a pitch of 512."""
    copy.srcMemoryType = copy.dstMemoryType = driver.CUmemorytype.CU_MEMORYTYPE_DEVICE
    copy.dstDevice, copy.srcDevice = destination, source
    copy.srcPitch = copy.dstPitch = 512
    copy.WidthInBytes, copy.Height = 16, 4
    return copy


def copy_3d(bench: Bench) -> Any:
    copy = describe_copy(driver.CUDA_MEMCPY3D(), *bench.allocations(2, 4096))
    copy.srcHeight, copy.dstHeight, copy.Depth = 4, 4, 2
    return copy


@case(calls=["cuMemcpyHtoDAsync"], batch=BATCH)
def memcpy_htod_async(bench: Bench) -> Status:
    device, host, copy = bench.memory(8), bench.pinned_memory(8), driver.cuMemcpyHtoDAsync
    stream = bench.stream()
    for _ in bench.loop():
        status = copy(device, host, 8, stream)
    return status


@case(calls=["cuMemcpyDtoHAsync"], batch=BATCH)
def memcpy_dtoh_async(bench: Bench) -> Status:
    device, host, copy = bench.memory(8), bench.pinned_memory(8), driver.cuMemcpyDtoHAsync
    stream = bench.stream()
    for _ in bench.loop():
        status = copy(host, device, 8, stream)
    return status


@case(calls=["cuMemcpyDtoDAsync"], batch=BATCH)
def memcpy_dtod_async(bench: Bench) -> Status:
    stream, copy = bench.stream(), driver.cuMemcpyDtoDAsync
    destination, source = bench.allocations(2, 8)
    for _ in bench.loop():
        status = copy(destination, source, 8, stream)
    return status


@case(calls=["cuMemcpyAsync"], batch=BATCH)
def memcpy_async(bench: Bench) -> Status:
    stream, copy = bench.stream(), driver.cuMemcpyAsync
    destination, source = bench.allocations(2, 8)
    for _ in bench.loop():
        status = copy(destination, source, 8, stream)
    return status


@case(calls=["cuMemcpy2DAsync"], batch=BATCH)
def memcpy_2d_async(bench: Bench) -> Status:
    stream, copy = bench.stream(), driver.cuMemcpy2DAsync
    region = describe_copy(driver.CUDA_MEMCPY2D(), *bench.allocations(2, 4096))
    for _ in bench.loop():
        status = copy(region, stream)
    return status


@case(calls=["cuMemcpy2DAsync"], batch=BATCH, faster="copies.memcpy_2d_async")
def memcpy_2d_building_struct(bench: Bench) -> Status:
    stream, copy, struct = bench.stream(), driver.cuMemcpy2DAsync, driver.CUDA_MEMCPY2D
    destination, source = bench.allocations(2, 4096)
    for _ in bench.loop():
        status = copy(describe_copy(struct(), destination, source), stream)
    return status


@case(calls=["cuMemcpy3DAsync"], batch=BATCH)
def memcpy_3d_async(bench: Bench) -> Status:
    region, stream, copy = copy_3d(bench), bench.stream(), driver.cuMemcpy3DAsync
    for _ in bench.loop():
        status = copy(region, stream)
    return status


@case(calls=["cuMemsetD8Async"], batch=BATCH)
def memset_d8_async(bench: Bench) -> Status:
    device, stream, fill = bench.memory(64), bench.stream(), driver.cuMemsetD8Async
    for _ in bench.loop():
        status = fill(device, 7, 64, stream)
    return status


@case(calls=["cuMemsetD32Async"], batch=BATCH)
def memset_d32_async(bench: Bench) -> Status:
    device, stream, fill = bench.memory(64), bench.stream(), driver.cuMemsetD32Async
    for _ in bench.loop():
        status = fill(device, 7, 16, stream)
    return status


@case(calls=["cuMemsetD2D8Async"], batch=BATCH)
def memset_2d_async(bench: Bench) -> Status:
    device, stream, fill = bench.memory(2048), bench.stream(), driver.cuMemsetD2D8Async
    for _ in bench.loop():
        status = fill(device, 512, 7, 16, 4, stream)
    return status


@case(calls=["cuMemsetD32"], batch=BATCH)
def memset_d32(bench: Bench) -> Status:
    device, fill = bench.memory(64), driver.cuMemsetD32
    for _ in bench.loop():
        status = fill(device, 7, 16)
    return status
