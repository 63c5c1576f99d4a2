"""The fixtures that a case asks for."""

import functools
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from cuda.bindings import driver

from cuda_overhead.bench.cases.device import Device
from cuda_overhead.bench.cases.status import checked

_Method = TypeVar("_Method", bound=Callable[..., Any])
_Made = TypeVar("_Made")


def _fixture(make: _Method) -> _Method:
    """Make a fixture once for each set of arguments, so that both sides get the same one."""

    @functools.wraps(make)
    def get(self: "Bench", *arguments: object) -> Any:
        key = (make.__name__, *arguments)
        if key not in self._made:
            self._made[key] = make(self, *arguments)
        return self._made[key]

    return cast(_Method, get)


class Bench:
    """One case's view of the device. What it hands out lasts until the worker ends."""

    def __init__(
        self, device: Device, cleanup: ExitStack, current_loop: Callable[[], Iterable[None]]
    ) -> None:
        self._device = device
        self._cleanup = cleanup
        self._current_loop = current_loop
        self._made: dict[tuple[object, ...], Any] = {}

    def loop(self) -> Iterable[None]:
        """The timed loop. The clock, batching and draining are inside this iterator."""
        return self._current_loop()

    def once(self, make: Callable[..., _Made], /, *arguments: Hashable) -> _Made:
        """Call `make(bench, *arguments)` the first time in each worker, and keep its result."""
        # A lambda is a new object in every slice, so only its code can say which one it is.
        code = getattr(make, "__code__", None)
        if code and (code.co_freevars or getattr(make, "__defaults__", None)):
            raise TypeError("once() cannot tell closures apart. Write once(make, value, ...)")
        if not (code or isinstance(make, type)):
            raise TypeError("once() takes a function or a class. Write once(make, value, ...)")
        if (key := (code or make, *arguments)) not in self._made:
            self._made[key] = make(self, *arguments)
        return cast(_Made, self._made[key])

    def defer(self, release: Callable[..., object], /, *arguments: object) -> None:
        """Call `release(*arguments)` when the worker ends. Use it inside a `once` function."""
        self._cleanup.callback(release, *arguments)

    def device(self) -> Any:
        """The CUdevice."""
        return self._device.handle

    def device_ordinal(self) -> int:
        """The number that --device gave."""
        return self._device.ordinal

    def context(self) -> Any:
        """The primary context, which is current."""
        return self._device.context

    def compile_options(self) -> list[bytes]:
        """NVRTC's options for the device."""
        return self._device.compile_options()

    @_fixture
    def stream(self, name: Hashable = None, /) -> Any:
        """A non-blocking stream, idle when the loop starts. Each name gives another."""
        flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        return self._own(checked("cuStreamCreate", flags), "cuStreamDestroy")

    @_fixture
    def event(self, name: Hashable = None, /) -> Any:
        """An event without timing, complete when the loop starts. Each name gives another."""
        flags = int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)
        event = self._own(checked("cuEventCreate", flags), "cuEventDestroy")
        checked("cuEventRecord", event, self.stream())
        return event

    @_fixture
    def memory(self, size: int, /) -> Any:
        """A CUdeviceptr to `size` bytes."""
        return self._own(checked("cuMemAlloc", size), "cuMemFree")

    @_fixture
    def allocations(self, count: int, size: int, /) -> tuple[Any, ...]:
        """`count` separate allocations of `size` bytes."""
        return tuple(self._own(checked("cuMemAlloc", size), "cuMemFree") for _ in range(count))

    @_fixture
    def pinned_memory(self, size: int, /) -> int:
        """The address of `size` bytes of page-locked host memory."""
        flags = driver.CU_MEMHOSTALLOC_DEVICEMAP
        return int(self._own(checked("cuMemHostAlloc", size, flags), "cuMemFreeHost"))

    @_fixture
    def host_array(self, size: int, /) -> Any:
        """A NumPy array of `size` bytes in pageable memory."""
        import numpy as np  # most workers that time a few cases never need it

        return np.arange(size, dtype=np.uint64).astype(np.uint8)

    @_fixture
    def cubin(self, source: str, /) -> bytes:
        """CUDA C++ source, compiled by NVRTC for the device."""
        return self._device.cubin(source)

    @_fixture
    def module(self, source: str, /) -> Any:
        """A CUmodule of the compiled source."""
        return self._own(checked("cuModuleLoadData", self.cubin(source)), "cuModuleUnload")

    @_fixture
    def kernel(self, source: str, name: str, /) -> Any:
        """The CUfunction of an `extern "C"` kernel in the source."""
        return checked("cuModuleGetFunction", self.module(source), name.encode())

    def _own(self, handle: Any, release: str) -> Any:
        self.defer(checked, release, handle)
        return handle
