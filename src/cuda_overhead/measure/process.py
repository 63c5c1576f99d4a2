"""The parent's handle on a worker process."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from cuda_overhead.errors import InputError, MeasurementError
from cuda_overhead.naming import SMALL_BATCHES
from cuda_overhead.protocol import SIDE_NAMES

# As with pyperf, workers get a small environment. This one also keeps what CUDA needs.
_INHERITED = {
    "PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "LD_PRELOAD", "CONDA_PREFIX",
    "VIRTUAL_ENV", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHON_GIL",
}  # fmt: skip
_INHERITED_PREFIXES = ("CUDA_", "NVIDIA_", "LC_")
_POLL_SECONDS = 0.25


def program(module: str) -> str:
    """Code for `python -c` that runs a module's main(), unaffected by the current folder."""
    return f"import sys; sys.path[:] = filter(None, sys.path); from {module} import main; main()"


@dataclass(frozen=True)
class Launch:
    """How workers are started."""

    timeout: float = 60
    affinity: frozenset[int] = frozenset()
    inherit: tuple[str, ...] = ()
    command: tuple[str, ...] = (sys.executable,)  # the interpreter, after any program that runs it
    variables: Mapping[str, str] = field(default_factory=dict)
    copy_all: bool = False  # of the environment. A trace still records only what `inherit` names

    def environment(self) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if self.copy_all
            or name in _INHERITED
            or name in self.inherit
            or name.startswith(_INHERITED_PREFIXES)
        }
        # Importing NumPy would otherwise start threads that spin beside the first slices.
        return {"OPENBLAS_NUM_THREADS": "1", **kept, **self.variables}


class CaseFailure(Exception):
    """A case failed, crashed or hung. Its worker may be spoiled, and must not be used again."""

    verdict = "failed"

    def __init__(self, case: str, reason: str) -> None:
        super().__init__(f"{case}: {reason}")
        self.case, self.reason = case, reason


class CaseSkipped(CaseFailure):
    """A case cannot run here. Its worker is unharmed."""

    verdict = "skipped"


class Worker:
    """A spawned process that answers requests. Leaving the `with` block ends it."""

    def __init__(self, launch: Launch, cancelled: Event | None = None) -> None:
        self._cancelled = cancelled or Event()
        self._timeout = launch.timeout
        self._replies, reply_end = os.pipe()
        self._heartbeat, heartbeat_end = os.pipe()
        self._log, log_end = os.pipe()
        self._last_beat = self._output = b""
        arguments = map(str, (os.getpid(), reply_end, heartbeat_end))
        self._process = subprocess.Popen(
            [*launch.command, "-c", program("cuda_overhead.worker.main"), *arguments],
            stdin=subprocess.PIPE,
            stdout=log_end,
            stderr=log_end,
            pass_fds=(reply_end, heartbeat_end),
            env=launch.environment(),
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        for end in (reply_end, heartbeat_end, log_end):
            os.close(end)
        for end in (self._heartbeat, self._log):
            os.set_blocking(end, False)
        if launch.affinity:
            self.pin(launch.affinity)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        kill_group(self._process)
        with contextlib.suppress(BrokenPipeError):
            assert self._process.stdin
            self._process.stdin.close()
        for end in (self._replies, self._heartbeat, self._log):
            os.close(end)

    def pin(self, cpus: Collection[int]) -> None:
        with contextlib.suppress(ProcessLookupError):  # the next request reports its death
            os.sched_setaffinity(self._process.pid, cpus)

    def request(self, name: str, /, **arguments: object) -> Any:
        self.send(name, **arguments)
        return self.receive()

    def send(self, name: str, /, **arguments: object) -> None:
        self._last_beat = b""
        with contextlib.suppress(BrokenPipeError):  # receive() reports its death
            assert self._process.stdin
            self._process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self) -> Any:
        reply = json.loads(self._await_reply())
        if "fatal" in reply:
            bad_input = reply["exit_status"] == InputError.exit_status
            raise (InputError if bad_input else MeasurementError)(reply["fatal"])
        if "skipped" in reply:
            raise CaseSkipped(self._activity()[1], reply["skipped"])
        if "failed" in reply:
            raise self._blame(reply["failed"])
        return reply["result"]

    def _await_reply(self) -> bytes:
        # The heartbeat is read on a timer: waking for each slice would disturb the measurement.
        reply = b""
        deadline = time.monotonic() + self._timeout
        while not reply.endswith(b"\n"):
            ready, _, _ = select.select([self._replies, self._log], [], [], _POLL_SECONDS)
            self._output = (self._output + _read_available(self._log))[-2000:]
            if beats := _read_available(self._heartbeat):
                self._last_beat = beats.splitlines()[-1]
                deadline = time.monotonic() + self._timeout
            if self._replies in ready:
                if not (chunk := os.read(self._replies, 1 << 20)):
                    raise self._blame(self._describe_death())
                reply += chunk
            elif self._cancelled.is_set():
                raise MeasurementError("the work was cancelled")
            elif time.monotonic() > deadline:
                raise self._blame(
                    f"the worker hung: no progress in {self._timeout:g} s (raise --timeout if "
                    "this step is just slow)"
                )
        return reply

    def _describe_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(self._timeout)
        kill_group(self._process)
        return describe_exit(self._process.returncode, self._output + _read_available(self._log))

    def _activity(self) -> tuple[str, str]:
        stage, _, case = self._last_beat.decode().partition(" ")
        return stage, case.removesuffix(SMALL_BATCHES)

    def _blame(self, reason: str) -> Exception:
        stage, case = self._activity()
        if not case:
            return MeasurementError(
                f"a worker failed outside any case: {reason}. Run `cuda-overhead doctor`."
            )
        where = f"on the {SIDE_NAMES[stage]} side" if stage in SIDE_NAMES else f"during {stage}"
        return CaseFailure(case, f"{where}, {reason}")


def describe_exit(status: int, output: bytes) -> str:
    how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
    last_lines = output.decode(errors="replace").strip().splitlines()[-1:]
    return ": ".join([f"the worker {how}", *last_lines])


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """End a process that leads its own group, with all that it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_to_end(
    command: Sequence[str], environment: Mapping[str, str], folder: Path | None = None
) -> tuple[int, bytes]:
    """Return a program's exit status and all its output. Nothing that it started outlives it."""
    with tempfile.TemporaryFile() as log:  # a pipe would stay open in a daemon that it starts
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        try:
            process.wait()
        finally:
            kill_group(process)
        log.seek(0)
        return process.returncode, log.read()


def _read_available(pipe: int) -> bytes:
    try:
        return os.read(pipe, 1 << 20)
    except BlockingIOError:
        return b""
