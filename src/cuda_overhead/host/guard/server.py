"""The thread that answers a program's held calls, and hears from its keepers."""

import errno
import json
import os
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cuda_overhead.host.guard.journal import OwnedJournal
from cuda_overhead.host.guard.listener import Call, Listener, change_of, sees_as_we_do
from cuda_overhead.host.guard.originals import Originals

# The host driver tries to remove this before its first launch. Unlike a variable that names a log,
# that reaches us from any process, whatever its environment.
_LAUNCH_NOTICE = "/proc/cuda-overhead-launch"
OnHeld = Callable[[int, int], None]  # gets the calling thread's ID, and for how many ns we held it


class Server:
    def __init__(self, channel: socket.socket, on_held: OnHeld | None) -> None:
        self._channel, self._on_held = channel, on_held
        self._listeners: dict[int, Listener] = {}
        self._poll = select.poll()
        self._poll.register(channel, select.POLLIN)
        self._guarded: tuple[OwnedJournal, Originals] | None = None
        self.messages: list[dict[str, Any]] = []  # the keepers'
        self.refusals: dict[str, str] = {}  # why a call was made to fail, by its path

    def guard_with(self, journal: OwnedJournal, originals: Originals) -> None:
        self._guarded = journal, originals
        if originals.other_writers.descriptor >= 0:
            self._poll.register(originals.other_writers.descriptor, select.POLLIN)

    def serve(self) -> None:
        """Return when the channel is shut. A call that comes later fails, and changes nothing."""
        try:
            while True:
                for descriptor, events in self._poll.poll():
                    if descriptor == self._channel.fileno():
                        if not self._hear():
                            return
                    elif descriptor not in self._listeners:
                        self._note_other_writers()
                    elif events & select.POLLIN:
                        self._answer(self._listeners[descriptor])
                    else:
                        self._poll.unregister(descriptor)  # its last process has ended
        finally:
            for descriptor in self._listeners:
                os.close(descriptor)
            self._note_other_writers()

    def _note_other_writers(self) -> None:
        if self._guarded:
            with suppress(OSError):
                self._guarded[1].note_other_writers()

    def _hear(self) -> bool:
        data, descriptors, _, _ = socket.recv_fds(self._channel, 1 << 16, 1)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
            self._listeners[descriptor] = Listener(descriptor)
            self._poll.register(descriptor, select.POLLIN)
        if data:
            self.messages.append(json.loads(data))
        return bool(data)

    def _answer(self, listener: Listener) -> None:
        began = time.monotonic_ns()
        if call := listener.receive():
            error = self._prepare(call)
            if self._on_held:
                self._on_held(call.thread, time.monotonic_ns() - began)
            listener.answer(call, error)

    def _prepare(self, call: Call) -> int:
        """Return the error with which the call must fail, or 0."""
        assert self._guarded
        journal, originals = self._guarded
        path = f"a file of process {call.thread}"
        try:
            if not (change := change_of(call)):
                return 0
            if (path := change.paths[0]) == _LAUNCH_NOTICE:
                with suppress(OSError):
                    journal.note_launch()
            elif not all(sees_as_we_do(call.thread, each) for each in change.paths):
                raise OSError(errno.EROFS, "it lies in a mount namespace of the program's own")
            else:
                originals.prepare_for(change)
        except OSError as error:
            if os.path.exists(f"/proc/{call.thread}"):  # else it was killed as it waited
                self.refusals.setdefault(path, error.strerror or str(error))
            return error.errno or errno.EIO
        return 0
