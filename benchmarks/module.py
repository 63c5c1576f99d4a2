"""Modules and their functions."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case

SOURCE = 'extern "C" __global__ void empty_kernel() {}'


@case(calls=["cuModuleLoadData", "cuModuleUnload"])
def module_load_unload(bench: Bench) -> Status:
    cubin, load, unload = bench.cubin(SOURCE), driver.cuModuleLoadData, driver.cuModuleUnload
    for _ in bench.loop():
        loaded, module = load(cubin)
        unloaded = unload(module)
    return [loaded, unloaded]


@case(calls=["cuModuleGetFunction"])
def module_get_function(bench: Bench) -> Status:
    module, get_function = bench.module(SOURCE), driver.cuModuleGetFunction
    for _ in bench.loop():
        status = get_function(module, b"empty_kernel")
    return status


@case(calls=["cuFuncGetAttribute"])
def func_get_attribute(bench: Bench) -> Status:
    kernel, get_attribute = bench.kernel(SOURCE, "empty_kernel"), driver.cuFuncGetAttribute
    threads = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
    for _ in bench.loop():
        status = get_attribute(threads, kernel)
    return status


@case(calls=["cuFuncSetAttribute"])
def func_set_attribute(bench: Bench) -> Status:
    kernel, set_attribute = bench.kernel(SOURCE, "empty_kernel"), driver.cuFuncSetAttribute
    shared = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    for _ in bench.loop():
        status = set_attribute(kernel, shared, 1024)
    return status
