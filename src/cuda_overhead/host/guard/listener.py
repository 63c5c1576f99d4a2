"""Receiving the calls that the seccomp filter holds, and finding the files that they name."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from contextlib import suppress
from typing import NamedTuple

from cuda_overhead.host.guard.syscalls import BY_NUMBER, Action, PathArgument, Syscall

# From linux/seccomp.h and linux/fcntl.h.
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_CONTINUE = _SYNC_WAKE_UP = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW = -100, 0x100, 0x400
_RENAME_EXCHANGE = 2
_PATH_MAX, _MOST_LINKS, _SOCKET_ADDRESS_MAX = 4096, 40, 110


class Call(NamedTuple):
    id: int
    thread: int
    syscall: Syscall
    arguments: list[int]


class Change(NamedTuple):
    """What a call is about to do. Its paths are absolute, and lead through no symbolic link."""

    action: Action
    paths: list[str]


class Listener:
    """The end of one filter. It hears every process that descends from the filtered one."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        with suppress(OSError):  # from Linux 6.6 on, the caller's core is handed straight over
            fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self) -> Call | None:
        """None if a signal took the caller away meanwhile."""
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self._descriptor, _RECEIVE, buffer)
        except (FileNotFoundError, InterruptedError):
            return None
        identifier, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(buffer)
        return Call(identifier, thread, BY_NUMBER[number], arguments)

    def answer(self, call: Call, error: int = 0) -> None:
        """Let the call go on, or make it fail with the error."""
        response = _RESPONSE.pack(call.id, 0, -error, 0 if error else _CONTINUE)
        try:
            fcntl.ioctl(self._descriptor, _SEND, bytearray(response))
        except FileNotFoundError:
            pass  # the caller is gone
        except OSError:
            if error:
                raise
            self.answer(call, errno.ENOSYS)  # before Linux 5.5, a call could not go on


def _read_memory(thread: int, address: int, size: int) -> bytes:
    """The bytes up to the first that is not mapped."""
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    except (OSError, OverflowError):
        return b""
    finally:
        os.close(memory)


def resolve(thread: int, start: str, path: str, follows: bool) -> str:
    """As `realpath`, but with the thread's own root and /proc/self."""
    root = os.readlink(f"/proc/{thread}/root").rstrip("/")
    resolved = root if path.startswith("/") else os.readlink(start).rstrip("/")
    remaining = path.rstrip("/").split("/")[::-1]
    links = 0
    while remaining:
        name = remaining.pop()
        if name == "..":
            resolved = resolved if resolved == root else resolved.rpartition("/")[0]
        elif resolved == "/proc" and name in ("self", "thread-self"):
            resolved = f"/proc/{thread}"
        elif name not in ("", "."):
            candidate = f"{resolved}/{name}"
            if (remaining or follows) and links < _MOST_LINKS and os.path.islink(candidate):
                target, links = os.readlink(candidate), links + 1
                remaining += target.split("/")[::-1]
                resolved = root if target.startswith("/") else resolved
            else:
                resolved = candidate
    return resolved or "/"


def _path_of(call: Call, argument: PathArgument, follows: bool) -> str:
    start = f"/proc/{call.thread}/cwd"
    if argument.directory is not None:
        descriptor = ctypes.c_int(call.arguments[argument.directory]).value
        start = start if descriptor == _AT_FDCWD else f"/proc/{call.thread}/fd/{descriptor}"
    address = 0 if argument.path is None else call.arguments[argument.path]
    text = _read_memory(call.thread, address, _PATH_MAX).partition(b"\0")[0] if address else b""
    return resolve(call.thread, start, os.fsdecode(text), follows)


def _socket_file(call: Call) -> Change | None:
    size = min(call.arguments[2], _SOCKET_ADDRESS_MAX)
    address = _read_memory(call.thread, call.arguments[1], size)
    name = os.fsdecode(address[2:].partition(b"\0")[0])
    if address[:2] != struct.pack("H", socket.AF_UNIX) or not name:
        return None
    return Change(Action.CREATE, [resolve(call.thread, f"/proc/{call.thread}/cwd", name, False)])


def change_of(call: Call) -> Change | None:
    """None if the call changes no file."""
    syscall = call.syscall
    action = syscall.action
    follows = syscall.follows
    flags = 0 if syscall.flags is None else call.arguments[syscall.flags]
    if action is Action.BIND:
        return _socket_file(call)
    if action is Action.OPEN:
        may_write = flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC)
        must_be_new = flags & os.O_CREAT and flags & os.O_EXCL
        action = Action.WRITE if may_write and not must_be_new else Action.CREATE
        follows = not (flags & os.O_NOFOLLOW or must_be_new)
    elif action is Action.RENAME:
        action = Action.EXCHANGE if flags & _RENAME_EXCHANGE else action
    else:
        follows = bool(flags & _AT_SYMLINK_FOLLOW or (follows and not flags & _AT_SYMLINK_NOFOLLOW))
    first, *others = syscall.paths
    try:
        paths = [_path_of(call, first, follows), *(_path_of(call, one, False) for one in others)]
    except FileNotFoundError:
        return None  # the descriptor is not open, so the call will fail
    if not all(path.startswith("/") for path in paths):
        return None  # it is a pipe's or a socket's descriptor
    return Change(action, paths)


def sees_as_we_do(thread: int, path: str) -> bool:
    """Whether the path leads to the same folder for us. In a container it may not."""
    if os.readlink(f"/proc/{thread}/ns/mnt") == os.readlink("/proc/self/ns/mnt"):
        return True
    folder = os.path.dirname(path)
    theirs = f"/proc/{thread}/root{folder}"
    return not os.path.exists(theirs) or (
        os.path.exists(folder) and os.path.samefile(theirs, folder)
    )
