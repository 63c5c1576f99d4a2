"""Hand-written bindings: ctypes, pybind11 and the C API. All take ints and return the status."""

import ctypes
import importlib
from functools import cache
from types import SimpleNamespace
from typing import Any

from cuda_overhead.bench.cases import Bench, Status
from cuda_overhead.bench.model import Route

from .._kernels import KERNELS, pack_pointers

ROUTES = Route("ctypes", place=3), Route("pybind11", place=4), Route("capi", place=5)


@cache
def ctypes_api() -> Any:
    library, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p

    def declare(symbol: str, *argument_types: Any) -> Any:
        function = library[symbol]
        function.argtypes = argument_types
        return function

    return SimpleNamespace(
        ctx_get_current=declare("cuCtxGetCurrent", ctypes.POINTER(handle)),
        event_record=declare("cuEventRecord", handle, handle),
        stream_synchronize=declare("cuStreamSynchronize", handle),
        memcpy_dtod_async=declare("cuMemcpyDtoDAsync_v2", handle, handle, ctypes.c_size_t, handle),
        launch_kernel=declare("cuLaunchKernel", handle, *[ctypes.c_uint] * 7, *[handle] * 3),
    )


def load_api(route: str) -> Any:
    if route == "ctypes":
        return ctypes_api()
    return importlib.import_module(f"cuda_overhead._via_{route}")


def ctx_get_current(bench: Bench, route: str) -> Status:
    get_current = load_api(route).ctx_get_current
    if route != "ctypes":
        for _ in bench.loop():
            status = get_current()
        return status
    context = ctypes.c_void_p()
    output = ctypes.byref(context)
    for _ in bench.loop():
        status = get_current(output)
        context.value  # noqa: B018 - the other routes also make an object of the result
    return status


def event_record(bench: Bench, route: str) -> Status:
    event, stream, record = int(bench.event()), int(bench.stream()), load_api(route).event_record
    for _ in bench.loop():
        status = record(event, stream)
    return status


def stream_synchronize(bench: Bench, route: str) -> Status:
    stream, synchronize = int(bench.stream()), load_api(route).stream_synchronize
    for _ in bench.loop():
        status = synchronize(stream)
    return status


def memcpy_dtod_async(bench: Bench, route: str) -> Status:
    destination, source = map(int, bench.allocations(2, 8))
    stream, copy = int(bench.stream()), load_api(route).memcpy_dtod_async
    for _ in bench.loop():
        status = copy(destination, source, 8, stream)
    return status


def time_launch(bench: Bench, route: str, name: str, allocations: tuple[Any, ...]) -> Status:
    """Every route copies the parameters' values on each call, as cuda.bindings does."""
    kernel, stream = int(bench.kernel(KERNELS, name)), int(bench.stream())
    pointers, launch = tuple(map(int, allocations)), load_api(route).launch_kernel
    if route != "ctypes":
        for _ in bench.loop():
            status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, pointers)
    elif not pointers:
        for _ in bench.loop():
            status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, None, None)
    else:
        values, packed = pack_pointers(pointers)
        for _ in bench.loop():
            values[:] = pointers
            status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, packed, None)
    return status


def launch_empty_kernel(bench: Bench, route: str) -> Status:
    return time_launch(bench, route, "take_nothing", ())


def launch_small_kernel(bench: Bench, route: str) -> Status:
    return time_launch(bench, route, "store_float", (bench.memory(4),))


def launch_16_args(bench: Bench, route: str) -> Status:
    return time_launch(bench, route, "take_16_pointers", bench.allocations(16, 4))
