"""Starting outside programs. No other module does."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

Process = subprocess.Popen[bytes]


class Finished(NamedTuple):
    status: int
    output: bytes
    errors: bytes  # only if they were kept apart from the output

    @property
    def text(self) -> str:
        return (self.output + self.errors).decode(errors="replace")


def start(
    command: Sequence[object],
    environment: Mapping[str, str] | None,
    output: int,
    errors: int | None = None,
    folder: Path | None = None,
    piped_input: bool = False,
    pass_fds: Sequence[int] = (),
) -> Process:
    """The program leads a group of its own, so that Ctrl-C is ours to handle."""
    return subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE if piped_input else subprocess.DEVNULL,
        stdout=output,
        stderr=output if errors is None else errors,
        cwd=folder,
        env=environment,
        pass_fds=pass_fds,
        start_new_session=True,
    )


def end(process: Process, grace_seconds: float | None = 0) -> None:
    """Wait so long for a program to end by itself. Then end it, with all that it started."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace_seconds)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_to_end(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    timeout: float | None = None,
    apart: bool = False,
) -> Finished:
    # A pipe would stay open in a daemon that the program starts.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        second = errors.fileno() if apart else None
        end(process := start(command, environment, output.fileno(), second, folder), timeout)
        output.seek(0)
        errors.seek(0)
        return Finished(process.returncode, output.read(), errors.read())


def run_attached(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run a user's program on our own terminal, and return its status as a shell would."""
    status = subprocess.run(command, env=environment).returncode
    return 128 - status if status < 0 else status


def nameless_file() -> BinaryIO:
    """It has no name on any disk, and is in memory where that can be."""
    return tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)


@contextmanager
def shared(data: bytes) -> Iterator[str]:
    """A path by which another process can read the data."""
    with nameless_file() as file:
        file.write(data)
        file.flush()
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"
