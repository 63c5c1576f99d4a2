"""The system calls that change files, and the seccomp filter that stops the program at them.

Replacing functions of the C library would not be enough: static programs, and Rust and Go code in
general, make their own system calls.
"""

import enum
import errno
import os
import platform
import struct
from typing import NamedTuple


class Action(enum.Enum):
    OPEN = enum.auto()
    WRITE = enum.auto()  # changes a file's bytes, and creates it if need be
    CREATE = enum.auto()
    BIND = enum.auto()  # creates a socket's file
    REMOVE = enum.auto()
    RENAME = enum.auto()
    EXCHANGE = enum.auto()
    LINK = enum.auto()
    METADATA = enum.auto()


class PathArgument(NamedTuple):
    """The positions, among a call's arguments, of those that name one file."""

    directory: int | None  # a descriptor. With none, a relative path starts at the working folder
    path: int | None  # with none, the descriptor is the file's own


class Syscall(NamedTuple):
    name: str
    x86_64: int
    aarch64: int | None
    action: Action
    paths: tuple[PathArgument, ...] = ()
    flags: int | None = None  # the position of that argument
    follows: bool = False  # a symbolic link at the end of the path, unless the flags say otherwise


_PATH, _SECOND = PathArgument(None, 0), PathArgument(None, 1)
_AT, _SECOND_AT = PathArgument(0, 1), PathArgument(2, 3)
_DESCRIPTOR = PathArgument(0, None)

_SYSCALLS = (
    Syscall("open", 2, None, Action.OPEN, (_PATH,), flags=1, follows=True),
    Syscall("openat", 257, 56, Action.OPEN, (_AT,), flags=2, follows=True),
    Syscall("creat", 85, None, Action.WRITE, (_PATH,), follows=True),
    Syscall("truncate", 76, 45, Action.WRITE, (_PATH,), follows=True),
    Syscall("mkdir", 83, None, Action.CREATE, (_PATH,)),
    Syscall("mkdirat", 258, 34, Action.CREATE, (_AT,)),
    Syscall("mknod", 133, None, Action.CREATE, (_PATH,)),
    Syscall("mknodat", 259, 33, Action.CREATE, (_AT,)),
    Syscall("symlink", 88, None, Action.CREATE, (_SECOND,)),
    Syscall("symlinkat", 266, 36, Action.CREATE, (PathArgument(1, 2),)),
    Syscall("bind", 49, 200, Action.BIND),
    Syscall("unlink", 87, None, Action.REMOVE, (_PATH,)),
    Syscall("unlinkat", 263, 35, Action.REMOVE, (_AT,)),
    Syscall("rmdir", 84, None, Action.REMOVE, (_PATH,)),
    Syscall("rename", 82, None, Action.RENAME, (_PATH, _SECOND)),
    Syscall("renameat", 264, 38, Action.RENAME, (_AT, _SECOND_AT)),
    Syscall("renameat2", 316, 276, Action.RENAME, (_AT, _SECOND_AT), flags=4),
    Syscall("link", 86, None, Action.LINK, (_PATH, _SECOND)),
    Syscall("linkat", 265, 37, Action.LINK, (_AT, _SECOND_AT), flags=4),
    Syscall("chmod", 90, None, Action.METADATA, (_PATH,), follows=True),
    Syscall("fchmod", 91, 52, Action.METADATA, (_DESCRIPTOR,)),
    Syscall("fchmodat", 268, 53, Action.METADATA, (_AT,), follows=True),
    Syscall("fchmodat2", 452, 452, Action.METADATA, (_AT,), flags=3, follows=True),
    Syscall("chown", 92, None, Action.METADATA, (_PATH,), follows=True),
    Syscall("lchown", 94, None, Action.METADATA, (_PATH,)),
    Syscall("fchown", 93, 55, Action.METADATA, (_DESCRIPTOR,)),
    Syscall("fchownat", 260, 54, Action.METADATA, (_AT,), flags=4, follows=True),
    Syscall("utime", 132, None, Action.METADATA, (_PATH,), follows=True),
    Syscall("utimes", 235, None, Action.METADATA, (_PATH,), follows=True),
    Syscall("futimesat", 261, None, Action.METADATA, (_AT,), follows=True),
    Syscall("utimensat", 280, 88, Action.METADATA, (_AT,), flags=3, follows=True),
    Syscall("setxattr", 188, 5, Action.METADATA, (_PATH,), follows=True),
    Syscall("lsetxattr", 189, 6, Action.METADATA, (_PATH,)),
    Syscall("fsetxattr", 190, 7, Action.METADATA, (_DESCRIPTOR,)),
    Syscall("removexattr", 197, 14, Action.METADATA, (_PATH,), follows=True),
    Syscall("lremovexattr", 198, 15, Action.METADATA, (_PATH,)),
    Syscall("fremovexattr", 199, 16, Action.METADATA, (_DESCRIPTOR,)),
)
# These could change a file unseen. They fail as on an older kernel, so programs use the others.
_WITHHELD = {
    "open_by_handle_at": (304, 265),
    "io_uring_setup": (425, 425),
    "openat2": (437, 437),
    "setxattrat": (463, 463),
    "removexattrat": (466, 466),
}

_IS_X86 = platform.machine() == "x86_64"
SECCOMP = 317 if _IS_X86 else 277
BY_NUMBER = {
    number: call for call in _SYSCALLS if (number := call.x86_64 if _IS_X86 else call.aarch64)
}
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# From linux/audit.h, linux/bpf_common.h and linux/seccomp.h.
_ARCHITECTURE = 0xC000003E if _IS_X86 else 0xC00000B7
_X32_BIT = 0x40000000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16


def _instruction(code: int, value: int, skip_if: int = 0, skip_unless: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if, skip_unless, value)


def _for_number(number: int, *body: bytes) -> list[bytes]:
    return [_instruction(_IF_EQUAL, number, skip_unless=len(body)), *body]


def seccomp_filter() -> bytes:
    """The filter, as a classic BPF program. Opening a file for reading goes straight through."""
    allow, notify, refuse = (_instruction(_RETURN, r) for r in (_ALLOW, _NOTIFY, _NO_SUCH_CALL))
    program = [
        _instruction(_LOAD, _ARCHITECTURE_AT),
        _instruction(_IF_EQUAL, _ARCHITECTURE, skip_if=1),
        refuse,
        _instruction(_LOAD, _NUMBER_AT),
        _instruction(_IF_ANY_BIT, _X32_BIT, skip_unless=1),
        refuse,
    ]
    for number, call in BY_NUMBER.items():
        if call.action is Action.OPEN and call.flags is not None:
            load_flags = _instruction(_LOAD, _ARGUMENTS_AT + 8 * call.flags)
            if_writing = _instruction(_IF_ANY_BIT, WRITING_FLAGS, skip_unless=1)
            program += _for_number(number, load_flags, if_writing, notify, allow)
        else:
            program += _for_number(number, notify)
    for x86_64, aarch64 in _WITHHELD.values():
        program += _for_number(x86_64 if _IS_X86 else aarch64, refuse)
    return b"".join([*program, allow])
