"""A program to profile: cuda-overhead trace script examples/traced_script.py --warmup-batches 2

It fills a buffer in many small steps, which leaves a GPU waiting for Python. With no GPU it only
does its work on the CPU.
"""

import sys
from collections.abc import Callable

from cuda_overhead_marks import batch, section


def open_gpu() -> Callable[[int], None] | None:
    try:
        from cuda.bindings import driver

        if driver.cuInit(0)[0] != 0:
            return None
    except (ImportError, RuntimeError):
        return None
    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    stream, buffer = driver.cuStreamCreate(1)[1], driver.cuMemAlloc(4096)[1]

    def fill(steps: int) -> None:
        for value in range(steps):
            driver.cuMemsetD32Async(buffer, value, 1024, stream)
        driver.cuStreamSynchronize(stream)

    return fill


def main(batches: int = 10, size: int = 64) -> None:
    fill = open_gpu()
    for _ in range(batches):
        with batch(size):
            with section("prepare"):
                sorted(range(100 * size), key=str)
            if fill:
                with section("fill"):
                    fill(size)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
