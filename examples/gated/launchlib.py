"""The library whose launches are gated."""

import ctypes
from typing import Any

from cuda.bindings import driver


class Launch:
    """Launches one thread of a kernel that takes one pointer."""

    def __init__(self, kernel: object, stream: object) -> None:
        self._head = (kernel, 1, 1, 1, 1, 1, 1, 0, stream)
        self._slot = ctypes.c_uint64()
        self._slots = ctypes.pointer(self._slot)
        self._address = ctypes.addressof(self._slots)

    def __call__(self, pointer: int) -> Any:
        self._slot.value = pointer
        return driver.cuLaunchKernel(*self._head, self._address, 0)

    def checked(self, pointer: int) -> None:
        if status := self(pointer)[0]:
            raise RuntimeError(status)
