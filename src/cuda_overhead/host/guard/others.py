"""Noticing that another process changes a file that the program has touched.

inotify tells that a file was written or replaced, and not by whom. So each of the program's own
calls is noted first, and an event that none of them accounts for is another process's. An event
that is lost, or a call that failed, can only make a change pass for the program's.
"""

import ctypes
import os
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

# From sys/inotify.h.
WRITTEN, REPLACED = 0x08, 0x80
_EVENT = struct.Struct("iIII")


class OtherWriters:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        # It is -1 if the user has no instance left. Then nothing is noticed.
        self.descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders: dict[int, str] = {}
        self._expected = Counter[tuple[str, int]]()

    def close(self) -> None:
        with suppress(OSError):
            os.close(self.descriptor)

    def expect(self, path: str, event: int, count: int = 1) -> None:
        folder = os.path.dirname(path)
        watch = self._libc.inotify_add_watch(
            self.descriptor, os.fsencode(folder), WRITTEN | REPLACED
        )
        self._folders[watch] = folder
        self._expected[path, event] += count

    def expect_move(self, old: str, new: str) -> None:
        """A file that is still open is closed under its new name."""
        self.expect(new, REPLACED)
        self.expect(new, WRITTEN, self._expected.get((old, WRITTEN), 1))

    def _events(self) -> Iterator[tuple[str, int]]:
        with suppress(OSError):  # there are no more
            while data := os.read(self.descriptor, 1 << 16):
                start = 0
                while start < len(data):
                    watch, event, _, size = _EVENT.unpack_from(data, start)
                    start += _EVENT.size + size
                    name = os.fsdecode(data[start - size : start].rstrip(b"\0"))
                    if event in (WRITTEN, REPLACED) and watch in self._folders:
                        yield os.path.join(self._folders[watch], name), event

    def changes(self) -> Iterator[str]:
        """The paths that others have changed since this was last asked."""
        for path, event in self._events():
            if self._expected.get((path, event)):
                self._expected[path, event] -= 1
            else:
                yield path
