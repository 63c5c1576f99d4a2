"""Timing a launcher of your own: cuda-overhead run --cases examples/launcher.py"""

import ctypes
from typing import Any

from cuda.bindings import driver

from cuda_overhead import Bench, Status, case

SOURCE = 'extern "C" __global__ void store_float(float* output) { *output = 1.0f; }'


class Launcher:
    """Keeps its parameter array, and on each call only writes the new value into it."""

    def __init__(self, kernel: object, stream: object) -> None:
        self.kernel, self.stream = kernel, stream
        self.value = ctypes.c_uint64()
        self.array = (ctypes.c_void_p * 1)(ctypes.addressof(self.value))
        self.packed = ctypes.addressof(self.array)

    def launch(self, pointer: int) -> Any:
        self.value.value = pointer
        return driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, self.packed, 0)

    def launch_checked(self, pointer: int) -> None:
        (status,) = self.launch(pointer)
        if status != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(status)


def make_launcher(bench: Bench) -> Launcher:
    return Launcher(bench.kernel(SOURCE, "store_float"), bench.stream())


@case(twin="launch.launch_small_kernel")
def packing_launcher(bench: Bench) -> Status:
    """What the launcher adds to the same launch from C++."""
    launch, pointer = bench.once(make_launcher).launch, int(bench.memory(4))
    for _ in bench.loop():
        status = launch(pointer)
    return status


@case(baseline="packing_launcher")
def checked_launcher(bench: Bench) -> None:
    """What checking the status adds to that."""
    launch, pointer = bench.once(make_launcher).launch_checked, int(bench.memory(4))
    for _ in bench.loop():
        launch(pointer)
