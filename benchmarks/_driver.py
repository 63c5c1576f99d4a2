"""Set-up that several areas share."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.cases.status import checked


def second_version(name: str) -> Any:
    """The function that CUDA 13 calls `name`. The CUDA 12 bindings have it with a suffix."""
    return getattr(driver, f"{name}_v2", None) or getattr(driver, name)


def warm_pool(bench: Bench) -> Any:
    """The device's pool, holding an allocation and told to keep its memory at a drain."""
    pool = checked("cuDeviceGetMemPool", bench.device())
    threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    before = checked("cuMemPoolGetAttribute", pool, threshold)
    checked("cuMemPoolSetAttribute", pool, threshold, driver.cuuint64_t(2**64 - 1))
    bench.defer(checked, "cuMemPoolSetAttribute", pool, threshold, before)
    bench.defer(checked, "cuMemFree", checked("cuMemAllocAsync", 1024, bench.stream()))
    return pool
