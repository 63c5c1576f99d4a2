"""NumPy packs each launch's arguments: cuda-overhead profile examples/packing.py --step step"""

import time

import numpy as np
from cuda.bindings import driver

PTX = b""".version 8.0
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 data, .param .f32 factor, .param .u32 size) { ret; }
"""

driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
scale = driver.cuModuleGetFunction(driver.cuModuleLoadData(PTX)[1], b"scale")[1]
stream, buffer = driver.cuStreamCreate(1)[1], driver.cuMemAlloc(4096)[1]


def step() -> None:
    data = np.array([int(buffer)], dtype=np.uint64)
    factor = np.array(0.5, dtype=np.float32)
    size = np.array(1024, dtype=np.uint32)
    packed = np.array([each.ctypes.data for each in (data, factor, size)], dtype=np.uint64)
    driver.cuLaunchKernel(scale, 4, 1, 1, 256, 1, 1, 0, stream, packed.ctypes.data, 0)


step()
began = time.perf_counter_ns()
for _ in range(60_000):
    step()
print(f"{(time.perf_counter_ns() - began) / 60_000:.0f} ns a step")
