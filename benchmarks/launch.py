"""Kernel launches of one thread, with parameters of many shapes."""

import ctypes

from cuda_overhead.bench.cases import BATCH, Bench, Status, case

from ._kernels import (
    KERNELS,  # noqa: F401 - twins read it
    pack_pointers,
    pointer_parameters,
    time_launch,
)

LAUNCH = ["cuLaunchKernel"]


class Block(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 2048),)


def time_packed_pointers(bench: Bench, name: str, count: int, by_address: bool = False) -> Status:
    _values, packed = pack_pointers(list(map(int, bench.allocations(count, 4))))
    return time_launch(bench, name, ctypes.addressof(packed) if by_address else packed)


def time_512(bench: Bench, name: str, value: object, c_type: type) -> Status:
    return time_launch(bench, name, ((value,) * 512, (c_type,) * 512))


@case(calls=LAUNCH, batch=BATCH)
def launch_empty_kernel(bench: Bench) -> Status:
    return time_launch(bench, "take_nothing", 0)


@case(calls=LAUNCH, batch=BATCH)
def launch_small_kernel(bench: Bench) -> Status:
    return time_launch(bench, "store_float", ((bench.memory(4),), (None,)))


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_16_args_pre_packed")
def launch_16_args(bench: Bench) -> Status:
    return time_launch(bench, "take_16_pointers", pointer_parameters(bench, 16))


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_256_args_pre_packed")
def launch_256_args(bench: Bench) -> Status:
    return time_launch(bench, "take_256_pointers", pointer_parameters(bench, 256))


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_512_args_pre_packed")
def launch_512_args(bench: Bench) -> Status:
    return time_launch(bench, "take_512_pointers", pointer_parameters(bench, 512))


@case(calls=LAUNCH, batch=BATCH)
def launch_16_args_pre_packed(bench: Bench) -> Status:
    return time_packed_pointers(bench, "take_16_pointers", 16)


@case(calls=LAUNCH, batch=BATCH)
def launch_16_args_packed_address(bench: Bench) -> Status:
    return time_packed_pointers(bench, "take_16_pointers", 16, by_address=True)


@case(calls=LAUNCH, batch=BATCH)
def launch_256_args_pre_packed(bench: Bench) -> Status:
    return time_packed_pointers(bench, "take_256_pointers", 256)


@case(calls=LAUNCH, batch=BATCH)
def launch_512_args_pre_packed(bench: Bench) -> Status:
    return time_packed_pointers(bench, "take_512_pointers", 512)


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_512_args_pre_packed")
def launch_512_bools(bench: Bench) -> Status:
    return time_512(bench, "take_512_bools", True, ctypes.c_bool)


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_512_args_pre_packed")
def launch_512_ints(bench: Bench) -> Status:
    return time_512(bench, "take_512_ints", 123, ctypes.c_int)


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_512_args_pre_packed")
def launch_512_doubles(bench: Bench) -> Status:
    return time_512(bench, "take_512_doubles", 1.2345, ctypes.c_double)


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_512_args_pre_packed")
def launch_512_bytes(bench: Bench) -> Status:
    return time_512(bench, "take_512_bytes", 127, ctypes.c_byte)


@case(calls=LAUNCH, batch=BATCH, faster="launch.launch_512_args_pre_packed")
def launch_512_longlongs(bench: Bench) -> Status:
    return time_512(bench, "take_512_longlongs", 2**63 - 2, ctypes.c_longlong)


@case(calls=LAUNCH, batch=BATCH)
def launch_2048b(bench: Bench) -> Status:
    block = Block.from_buffer_copy(bytes(range(256)) * 8)
    return time_launch(bench, "take_2048_bytes", ((block,), (None,)))
