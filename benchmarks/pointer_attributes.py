"""Queries about a device pointer."""

import ctypes

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case

from ._kernels import pack

# A case's decorator is part of its source, so naming this there would part it from saved results.
FASTER = {"pointer_get_attributes": "pointer_attributes.pointer_get_attributes_prebuilt"}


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


@case(calls=["cuPointerGetAttributes"])
def pointer_get_attributes_prebuilt(bench: Bench) -> Status:
    """The bindings make a buffer for each attribute on every call. ctypes can keep them."""
    get_attributes = ctypes.CDLL("libcuda.so.1").cuPointerGetAttributes
    pointer = ctypes.c_uint64(int(bench.memory(256 * 1024)))
    names = "MEMORY_TYPE", "DEVICE_POINTER", "HOST_POINTER", "BUFFER_ID"
    numbers = (getattr(driver.CUpointer_attribute, f"CU_POINTER_ATTRIBUTE_{n}") for n in names)
    attributes, values = (ctypes.c_int * 4)(*numbers), [ctypes.c_uint64() for _ in names]
    outputs = pack(values)
    for _ in bench.loop():
        status = get_attributes(4, attributes, outputs, pointer)
    return status
