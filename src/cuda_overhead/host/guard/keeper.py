"""The parent of a user's program. It sees to it that nothing of the program outlives the command.

It starts the program under the seccomp filter, passes signals on, and ends as the program did. If
the command is killed, it ends all of the program's processes.

This file runs by its path, and imports nothing of ours.
"""

import ctypes
import errno
import json
import os
import resource
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any, NoReturn

_END_NOW = signal.SIGRTMIN  # as support/programs.py sends it
_PASSED_ON = {
    signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2,
    signal.SIGALRM, signal.SIGWINCH,
}  # fmt: skip
_AWAITED = {*_PASSED_ON, signal.SIGCHLD, _END_NOW}
# From linux/prctl.h and linux/seccomp.h.
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 1, 36, 38
_SET_MODE_FILTER, _ALLOW_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_LIBC = ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> None:
    _LIBC.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _tell(channel: socket.socket, message: dict[str, Any], *descriptors: int) -> None:
    socket.send_fds(channel, [json.dumps(message).encode()], descriptors)


def _install_filter(job: dict[str, Any], channel: socket.socket) -> None:
    code = bytes.fromhex(job["filter"])
    instructions = ctypes.create_string_buffer(code, len(code))
    program = (ctypes.c_size_t * 2)(len(code) // 8, ctypes.addressof(instructions))
    _prctl(_SET_NO_NEW_PRIVILEGES, 1)
    for newer in _WAIT_KILLABLE, 0:  # it came with Linux 5.19
        arguments = job["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER | _ALLOW_SPECULATION | newer
        if (listener := _LIBC.syscall(*map(ctypes.c_long, arguments), program)) >= 0:
            break
    else:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    _tell(channel, {"listener": True}, listener)
    os.close(listener)
    with suppress(FileNotFoundError):  # any other answer means that the guard cannot work
        os.rmdir("/proc/self/no such folder")


def _become_program(job: dict[str, Any], channel: socket.socket, mask: set[int]) -> NoReturn:
    stage = "guard"
    try:
        _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if job["filter"]:
            _install_filter(job, channel)
        stage = "program"
        for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them
            signal.signal(number, signal.SIG_DFL)
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        words = [bytes.fromhex(word) for word in job["command"]]
        variables = (bytes.fromhex(each).partition(b"=")[::2] for each in job["environment"])
        os.execvpe(words[0], words, dict(variables))
    except OSError as error:
        _tell(channel, {"failed": stage, "errno": error.errno or errno.EINVAL})
    finally:
        os._exit(127)


def _children() -> dict[int, str]:
    """By process ID, the names of the children that are still running."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/stat", errors="replace") as file:
            command, _, rest = file.read().partition("(")[2].rpartition(")")
            if rest.split()[1:2] == [str(os.getpid())]:
                found[int(name)] = command
    return found


class _Family:
    """The program, and each process that loses its parent: the kernel makes those our children."""

    def __init__(self, program: int) -> None:
        self.program = program
        self.status: int | None = None

    def reap(self) -> bool:
        """Return whether any process is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.program:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def end(self) -> list[str]:
        """Kill every process, and return their names."""
        names: dict[int, str] = {}
        while self.reap():
            for process, name in _children().items():
                names[process] = name
                os.kill(process, signal.SIGKILL)
            signal.sigtimedwait([signal.SIGCHLD], 0.05)
        return sorted(set(names.values()))


def _wait(job: dict[str, Any], family: _Family) -> bool:
    """Wait for the program, and a while for what it left. Return whether they had their time."""
    deadline = None
    while family.reap() and os.getppid() == job["parent"]:
        if family.status is not None and deadline is None:
            deadline = time.monotonic() + (job["grace_seconds"] or 0)
        if deadline and time.monotonic() >= deadline:
            return True
        received = signal.sigtimedwait(_AWAITED, 0.1 if deadline else 3600)
        if received and received.si_signo != signal.SIGCHLD:
            if received.si_signo == _END_NOW:
                return False
            if family.status is None:
                os.kill(family.program, received.si_signo)
            elif received.si_signo in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                return False
    return False


def _end_as(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    os._exit(status)


def main() -> NoReturn:
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGCHLD)
    _prctl(_SET_CHILD_SUBREAPER, 1)
    with open(sys.argv[1], encoding="ascii") as file:
        job = json.load(file)
    for descriptor in job["descriptors"]:
        os.set_inheritable(descriptor, False)
    channel = socket.socket(fileno=job["descriptors"][0])
    if (program := os.fork()) == 0:
        _become_program(job, channel, set(job["blocked"]))
    # The program stays in the command's group, for the terminal. What is sent there misses us.
    with suppress(PermissionError):
        os.setpgid(0, 0)
    family = _Family(program)
    had_their_time = _wait(job, family)
    may_outlive = had_their_time and job["grace_seconds"] is None
    if not may_outlive and (names := family.end()) and had_their_time:
        with suppress(OSError):
            _tell(channel, {"ended": names[:20]})
    with suppress(OSError):
        if job["journal"]:
            os.utime(bytes.fromhex(job["journal"]))  # the heartbeat stops if the command is killed
        _tell(channel, {"status": family.status})
    _end_as(family.status or 0)


if __name__ == "__main__":
    main()
