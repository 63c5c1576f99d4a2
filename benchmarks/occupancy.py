"""Occupancy queries."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case

from ._kernels import KERNELS


@case(calls=["cuOccupancyMaxActiveBlocksPerMultiprocessor"])
def max_active_blocks(bench: Bench) -> Status:
    kernel = bench.kernel(KERNELS, "store_float")
    query = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor
    for _ in bench.loop():
        status = query(kernel, 256, 0)
    return status


@case(calls=["cuOccupancyMaxPotentialBlockSize"])
def max_potential_block_size(bench: Bench) -> Status:
    kernel = bench.kernel(KERNELS, "store_float")
    query = driver.cuOccupancyMaxPotentialBlockSize
    for _ in bench.loop():
        status = query(kernel, None, 0, 0)
    return status


@case(calls=["cuOccupancyAvailableDynamicSMemPerBlock"])
def available_shared_memory(bench: Bench) -> Status:
    kernel = bench.kernel(KERNELS, "store_float")
    query = driver.cuOccupancyAvailableDynamicSMemPerBlock
    for _ in bench.loop():
        status = query(kernel, 1, 256)
    return status
