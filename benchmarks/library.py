"""Libraries and their kernels, which belong to no context."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case
from cuda_overhead.bench.cases.status import checked

from ._kernels import KERNELS


def loaded(bench: Bench) -> tuple[Any, Any]:
    """A library, and the kernel in it that takes nothing."""
    library = checked("cuLibraryLoadData", bench.cubin(KERNELS), [], [], 0, [], [], 0)
    bench.defer(checked, "cuLibraryUnload", library)
    return library, checked("cuLibraryGetKernel", library, b"take_nothing")


@case(calls=["cuLibraryLoadData", "cuLibraryUnload"])
def library_load_unload(bench: Bench) -> Status:
    cubin = bench.cubin(KERNELS)
    load, unload = driver.cuLibraryLoadData, driver.cuLibraryUnload
    for _ in bench.loop():
        opened, library = load(cubin, None, None, 0, None, None, 0)
        closed = unload(library)
    return [opened, closed]


@case(calls=["cuLibraryGetKernel"])
def library_get_kernel(bench: Bench) -> Status:
    library, get_kernel = bench.once(loaded)[0], driver.cuLibraryGetKernel
    for _ in bench.loop():
        status = get_kernel(library, b"take_nothing")
    return status


@case(calls=["cuKernelGetFunction"])
def kernel_get_function(bench: Bench) -> Status:
    kernel, get_function = bench.once(loaded)[1], driver.cuKernelGetFunction
    for _ in bench.loop():
        status = get_function(kernel)
    return status


@case(calls=["cuKernelGetAttribute"])
def kernel_get_attribute(bench: Bench) -> Status:
    kernel, device = bench.once(loaded)[1], bench.device()
    registers = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_NUM_REGS
    get_attribute = driver.cuKernelGetAttribute
    for _ in bench.loop():
        status = get_attribute(registers, kernel, device)
    return status


@case(calls=["cuLaunchKernel"], batch=BATCH)
def launch_library_kernel(bench: Bench) -> Status:
    kernel, stream = bench.once(loaded)[1], bench.stream()
    launch = driver.cuLaunchKernel
    for _ in bench.loop():
        status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
    return status
