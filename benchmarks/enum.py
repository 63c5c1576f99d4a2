"""The bindings' enum types. These make no driver call and have no twin."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case


@case(calls=[])
def curesult_construction(bench: Bench) -> Status:
    result_type = driver.CUresult
    for _ in bench.loop():
        result_type(0)
    return []


@case(calls=[])
def curesult_member_access(bench: Bench) -> Status:
    result_type = driver.CUresult
    for _ in bench.loop():
        result_type.CUDA_SUCCESS  # noqa: B018 - the lookup is what is timed
    return []


@case(calls=[])
def device_attribute_construction(bench: Bench) -> Status:
    attribute_type = driver.CUdevice_attribute
    for _ in bench.loop():
        attribute_type(1)
    return []
