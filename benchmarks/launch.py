"""Kernel launches of one thread, with parameters of many shapes."""

import ctypes
from pathlib import Path

from cuda.bindings import driver

from cuda_overhead.cases import BATCH, Bench, Status, case

KERNELS = Path(__file__).with_name("kernels.cu").read_text("utf-8")

launch_case = case(calls=["cuLaunchKernel"], batch=BATCH)


class Block(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 2048),)


def time_launch(bench: Bench, name: str, parameters: object) -> Status:
    kernel, stream, launch = bench.kernel(KERNELS, name), bench.stream(), driver.cuLaunchKernel
    for _ in bench.loop():
        status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, 0)
    return status


def time_pointers(bench: Bench, name: str, count: int) -> Status:
    return time_launch(bench, name, (bench.allocations(count, 4), (None,) * count))


def time_packed_pointers(bench: Bench, name: str, count: int) -> Status:
    values = (ctypes.c_uint64 * count)(*map(int, bench.allocations(count, 4)))
    first = ctypes.addressof(values)
    packed = (ctypes.c_void_p * count)(*range(first, first + 8 * count, 8))
    return time_launch(bench, name, ctypes.addressof(packed))


def time_512(bench: Bench, name: str, value: object, c_type: type) -> Status:
    return time_launch(bench, name, ((value,) * 512, (c_type,) * 512))


@launch_case
def launch_empty_kernel(bench: Bench) -> Status:
    return time_launch(bench, "take_nothing", 0)


@launch_case
def launch_small_kernel(bench: Bench) -> Status:
    return time_launch(bench, "store_float", ((bench.memory(4),), (None,)))


@launch_case
def launch_16_args(bench: Bench) -> Status:
    return time_pointers(bench, "take_16_pointers", 16)


@launch_case
def launch_256_args(bench: Bench) -> Status:
    return time_pointers(bench, "take_256_pointers", 256)


@launch_case
def launch_512_args(bench: Bench) -> Status:
    return time_pointers(bench, "take_512_pointers", 512)


@launch_case
def launch_16_args_pre_packed(bench: Bench) -> Status:
    return time_packed_pointers(bench, "take_16_pointers", 16)


@launch_case
def launch_512_args_pre_packed(bench: Bench) -> Status:
    return time_packed_pointers(bench, "take_512_pointers", 512)


@launch_case
def launch_512_bools(bench: Bench) -> Status:
    return time_512(bench, "take_512_bools", True, ctypes.c_bool)


@launch_case
def launch_512_ints(bench: Bench) -> Status:
    return time_512(bench, "take_512_ints", 123, ctypes.c_int)


@launch_case
def launch_512_doubles(bench: Bench) -> Status:
    return time_512(bench, "take_512_doubles", 1.2345, ctypes.c_double)


@launch_case
def launch_512_bytes(bench: Bench) -> Status:
    return time_512(bench, "take_512_bytes", 127, ctypes.c_byte)


@launch_case
def launch_512_longlongs(bench: Bench) -> Status:
    return time_512(bench, "take_512_longlongs", 2**63 - 2, ctypes.c_longlong)


@launch_case
def launch_2048b(bench: Bench) -> Status:
    block = Block.from_buffer_copy(bytes(range(256)) * 8)
    return time_launch(bench, "take_2048_bytes", ((block,), (None,)))
