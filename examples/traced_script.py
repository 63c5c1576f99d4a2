"""A program to trace: cuda-overhead trace script examples/traced_script.py --warmup-batches 2

It fills a buffer in many small steps, which leaves a GPU waiting for Python.
"""

import ctypes
import sys

from cuda.bindings import driver

from cuda_overhead_marks import batch, section


def main(batches: int = 10, size: int = 64) -> None:
    driver.cuInit(0)
    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    stream, buffer = driver.cuStreamCreate(1)[1], driver.cuMemAlloc(4096)[1]
    for _ in range(batches):
        with batch(size):
            with section("prepare"):
                sorted(range(100 * size), key=str)
            with section("fill"):
                for value in range(size):
                    driver.cuMemsetD32Async(buffer, value, 1024, stream)
                driver.cuStreamSynchronize(stream)
    last = ctypes.c_int()
    driver.cuMemcpyDtoH(ctypes.addressof(last), buffer, 4)
    print(f"The buffer holds {last.value}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
