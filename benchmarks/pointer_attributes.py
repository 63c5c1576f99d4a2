"""Queries about a device pointer."""

from cuda.bindings import driver

from cuda_overhead.cases import Bench, Status, case


@case(calls=["cuPointerGetAttribute"])
def pointer_get_attribute(bench: Bench) -> Status:
    pointer, get_attribute = bench.memory(256 * 1024), driver.cuPointerGetAttribute
    memory_type = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    for _ in bench.loop():
        status = get_attribute(memory_type, pointer)
    return status


@case(calls=["cuPointerGetAttributes"])
def pointer_get_attributes(bench: Bench) -> Status:
    pointer, get_attributes = bench.memory(256 * 1024), driver.cuPointerGetAttributes
    attributes = (
        driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_HOST_POINTER,
        driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_BUFFER_ID,
    )
    for _ in bench.loop():
        status = get_attributes(4, attributes, pointer)
    return status
