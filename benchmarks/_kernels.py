"""The suite's kernels, and the ways of passing their parameters."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status

KERNELS = Path(__file__).with_name("kernels.cu").read_text("utf-8")


def pointer_parameters(bench: Bench, count: int) -> tuple[tuple[object, ...], tuple[None, ...]]:
    return bench.allocations(count, 4), (None,) * count


def pack(values: Sequence[Any]) -> "ctypes.Array[ctypes.c_void_p]":
    """An array of the addresses of ctypes values. The values must outlive it."""
    return (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))


def pack_pointers(pointers: Sequence[int]) -> tuple[Any, "ctypes.Array[ctypes.c_void_p]"]:
    """One array of the pointers, and an array of its items' addresses. Keep both alive."""
    values = (ctypes.c_uint64 * len(pointers))(*pointers)
    return values, pack([ctypes.c_uint64.from_buffer(values, 8 * n) for n in range(len(values))])


def time_launch(bench: Bench, name: str, parameters: object) -> Status:
    kernel, stream, launch = bench.kernel(KERNELS, name), bench.stream(), driver.cuLaunchKernel
    for _ in bench.loop():
        status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, 0)
    return status
