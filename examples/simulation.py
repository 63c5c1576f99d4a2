"""A launch-bound simulation: cuda-overhead profile examples/simulation.py --step step"""

import ctypes
import sys
import time
from typing import Any

from cuda.bindings import driver, nvrtc

SOURCE = b'extern "C" __global__ void relax(float* u, float* v, float rate, int size) {}'
TYPES = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_float, ctypes.c_int)
SIZE, SWEEPS = 4096, 8


def check(result: Any) -> Any:
    if result[0]:
        raise RuntimeError(result[0])
    return result[-1]


check(driver.cuInit(0))
check(driver.cuCtxCreate(None, 0, 0))
program = check(nvrtc.nvrtcCreateProgram(SOURCE, b"relax.cu", 0, [], []))
check(nvrtc.nvrtcCompileProgram(program, 0, []))
ptx = bytes(check(nvrtc.nvrtcGetPTXSize(program)))
check(nvrtc.nvrtcGetPTX(program, ptx))
module = check(driver.cuModuleLoadData(ptx))
stream = check(driver.cuStreamCreate(1))
u, v = (int(check(driver.cuMemAlloc(4 * SIZE))) for _ in range(2))


def step() -> None:
    done = check(driver.cuEventCreate(0))
    for _ in range(SWEEPS):
        relax = check(driver.cuModuleGetFunction(module, b"relax"))
        arguments = ((u, v, 0.25, SIZE), TYPES)
        check(driver.cuLaunchKernel(relax, 16, 1, 1, 256, 1, 1, 0, stream, arguments, 0))
    check(driver.cuEventRecord(done, stream))
    check(driver.cuEventDestroy(done))


def main(steps: int = 50_000) -> None:
    step()
    began = time.perf_counter_ns()
    for _ in range(steps):
        step()
    print(f"{(time.perf_counter_ns() - began) / steps:.0f} ns a step")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
