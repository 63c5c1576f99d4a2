"""Launches with 1, 4 and 8 parameters of mixed types, given in each form that callers use."""

import ctypes
from typing import Any

from cuda_overhead.bench.cases import BATCH, Bench, Status, case

from ._kernels import KERNELS, pack, time_launch  # noqa: F401 - twins read KERNELS

TYPES: tuple[Any, ...] = (
    ctypes.c_int, ctypes.c_void_p, ctypes.c_float, ctypes.c_double,
    ctypes.c_void_p, ctypes.c_longlong, ctypes.c_uint, ctypes.c_short,
)  # fmt: skip


def numbers(bench: Bench, count: int) -> tuple[float, ...]:
    first, second = map(int, bench.allocations(2, 4))
    return (1000, first, 0.5, 0.25, second, 1 << 40, 7, -3)[:count]


def c_values(bench: Bench, count: int) -> tuple[Any, ...]:
    return tuple(kind(value) for kind, value in zip(TYPES, numbers(bench, count), strict=False))


def time_numbers(bench: Bench, count: int) -> Status:
    return time_launch(bench, f"take_{count}_mixed", (numbers(bench, count), TYPES[:count]))


def time_ctypes(bench: Bench, count: int) -> Status:
    return time_launch(bench, f"take_{count}_mixed", (c_values(bench, count), TYPES[:count]))


def time_numpy(bench: Bench, count: int) -> Status:
    import numpy as np

    # ctypes makes no c_void_p from a NumPy scalar.
    types = tuple(ctypes.c_size_t if kind is ctypes.c_void_p else kind for kind in TYPES[:count])
    scalars = zip(types, numbers(bench, count), strict=True)
    values = tuple(np.dtype(kind).type(value) for kind, value in scalars)
    return time_launch(bench, f"take_{count}_mixed", (values, types))


def time_packed(bench: Bench, count: int) -> Status:
    values = c_values(bench, count)
    return time_launch(bench, f"take_{count}_mixed", pack(values))


LAUNCH = ["cuLaunchKernel"]


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_1_pre_packed")
def launch_1_numbers(bench: Bench) -> Status:
    return time_numbers(bench, 1)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_1_pre_packed")
def launch_1_ctypes(bench: Bench) -> Status:
    return time_ctypes(bench, 1)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_1_pre_packed")
def launch_1_numpy(bench: Bench) -> Status:
    return time_numpy(bench, 1)


@case(calls=LAUNCH, batch=BATCH)
def launch_1_pre_packed(bench: Bench) -> Status:
    return time_packed(bench, 1)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_4_pre_packed")
def launch_4_numbers(bench: Bench) -> Status:
    return time_numbers(bench, 4)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_4_pre_packed")
def launch_4_ctypes(bench: Bench) -> Status:
    return time_ctypes(bench, 4)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_4_pre_packed")
def launch_4_numpy(bench: Bench) -> Status:
    return time_numpy(bench, 4)


@case(calls=LAUNCH, batch=BATCH)
def launch_4_pre_packed(bench: Bench) -> Status:
    return time_packed(bench, 4)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_8_pre_packed")
def launch_8_numbers(bench: Bench) -> Status:
    return time_numbers(bench, 8)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_8_pre_packed")
def launch_8_ctypes(bench: Bench) -> Status:
    return time_ctypes(bench, 8)


@case(calls=LAUNCH, batch=BATCH, faster="launch_mixed.launch_8_pre_packed")
def launch_8_numpy(bench: Bench) -> Status:
    return time_numpy(bench, 8)


@case(calls=LAUNCH, batch=BATCH)
def launch_8_pre_packed(bench: Bench) -> Status:
    return time_packed(bench, 8)
