"""The names and descriptions of errors."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case


@case(calls=["cuGetErrorName"])
def get_error_name(bench: Bench) -> Status:
    error, get_name = driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, driver.cuGetErrorName
    for _ in bench.loop():
        status = get_name(error)
    return status


@case(calls=["cuGetErrorString"])
def get_error_string(bench: Bench) -> Status:
    error, get_string = driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, driver.cuGetErrorString
    for _ in bench.loop():
        status = get_string(error)
    return status
