"""The parent's handle on a worker process."""

import os
import pickle
import select
import signal
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any

from cuda_overhead.bench import protocol
from cuda_overhead.bench.model import LANGUAGE_NAMES, ArmId, CaseFailure, CaseSkipped, Launch
from cuda_overhead.support import programs
from cuda_overhead.support.errors import InputError, MeasurementError

_POLL_SECONDS = 0.25


class Worker:
    """A spawned process that answers requests. Leaving the `with` block ends it."""

    def __init__(self, launch: Launch, cancelled: Event | None = None) -> None:
        self._launch = launch
        self._cancelled = cancelled or Event()
        self._replies, reply_end = os.pipe()
        with programs.nameless_file() as file:  # a pipe would fill, and stall the worker
            self._heartbeat = os.dup(file.fileno())
        self._log, log_end = os.pipe()
        self._output = b""
        command = [
            *launch.command,
            "-c",
            launch.prelude + protocol.WORKER_PROGRAM,
            os.getpid(),
            reply_end,
            self._heartbeat,
        ]
        self._process = programs.start(
            command,
            launch.environment(),
            log_end,
            piped_input=True,
            pass_fds=(reply_end, self._heartbeat),
        )
        for end in (reply_end, log_end):
            os.close(end)
        os.set_blocking(self._log, False)
        if launch.affinity:
            self.pin(launch.affinity)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        programs.end(self._process)
        with suppress(BrokenPipeError):
            assert self._process.stdin
            self._process.stdin.close()
        for end in (self._replies, self._heartbeat, self._log):
            os.close(end)

    def pin(self, cpus: Collection[int]) -> None:
        with suppress(ProcessLookupError):  # the next request reports its death
            os.sched_setaffinity(self._process.pid, cpus)

    def request(self, request: protocol.Request[protocol.Reply]) -> protocol.Reply:
        return self.send(request)()

    def send(self, request: protocol.Request[protocol.Reply]) -> Callable[[], protocol.Reply]:
        """Return a function that waits for the reply."""
        os.ftruncate(self._heartbeat, 0)
        with suppress(BrokenPipeError):  # waiting reports its death
            assert self._process.stdin
            self._process.stdin.write(pickle.dumps(request, protocol.PICKLE_PROTOCOL))
            self._process.stdin.flush()
        return self._receive

    def _receive(self) -> Any:
        reply = self._await_reply()
        if isinstance(reply, protocol.Answer):
            return reply.value
        beat = os.pread(self._heartbeat, 1 << 16, 0)
        arm, stage = pickle.loads(beat[8:]) if beat else protocol.Activity()
        if reply.kind == "skipped":
            raise CaseSkipped(arm or ArmId(""), reply.reason)
        if reply.kind == "failed" and arm:
            where = f"during {stage}" if stage else f"on the {LANGUAGE_NAMES[arm.language]} side"
            raise CaseFailure(arm, f"{where}, {reply.reason}")
        reason = reply.reason
        label = self._launch.label
        if reply.kind == "failed":
            reason = f"a worker failed outside any case: {reason}. Run `cuda-overhead doctor`."
        kind = InputError if reply.kind == "bad input" else MeasurementError
        raise kind(f"in {label}, {reason}" if label else reason)

    def _await_reply(self) -> protocol.Answer | protocol.Refusal:
        # The heartbeat is read on a timer: waking for each slice would disturb the measurement.
        data = bytearray()
        last_beat = b""
        timeout = self._launch.timeout
        deadline = time.monotonic() + timeout
        while len(data) < 8 + int.from_bytes(data[:8], "little"):
            ready, _, _ = select.select([self._replies, self._log], [], [], _POLL_SECONDS)
            self._output = (self._output + _read_available(self._log))[-2000:]
            if (beat := os.pread(self._heartbeat, 8, 0)) != last_beat:
                last_beat = beat
                deadline = time.monotonic() + timeout
            if self._replies in ready:
                if not (chunk := os.read(self._replies, 1 << 20)):
                    programs.end(self._process, timeout)
                    output = self._output + _read_available(self._log)
                    return protocol.Refusal(
                        "failed", describe_exit(self._process.returncode, output)
                    )
                data += chunk
            elif self._cancelled.is_set():
                return protocol.Refusal("fatal", "the work was cancelled")
            elif time.monotonic() > deadline:
                advice = "raise --timeout if this step is just slow"
                return protocol.Refusal(
                    "failed", f"the worker hung: no progress in {timeout:g} s ({advice})"
                )
        reply: protocol.Answer | protocol.Refusal = pickle.loads(data[8:])
        return reply


def ask(
    launch: Launch, request: protocol.Request[protocol.Reply], setup: protocol.Setup | None = None
) -> protocol.Reply:
    """Put one question to a fresh worker."""
    with Worker(launch) as worker:
        if setup:
            worker.request(protocol.Open(setup))
        return worker.request(request)


@contextmanager
def sent_ahead(launch: Launch, requests: Sequence[protocol.Request[Any]]) -> Iterator[list[str]]:
    """The command of a worker that another program starts, and that our pipes cannot reach."""
    with programs.shared(pickle.dumps(requests, protocol.PICKLE_PROTOCOL)) as path:
        yield [*launch.command, "-c", launch.prelude + protocol.WORKER_PROGRAM, path]


def describe_exit(status: int, output: bytes) -> str:
    how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
    last_lines = output.decode(errors="replace").strip().splitlines()[-1:]
    return ": ".join([f"the worker {how}", *last_lines])


def _read_available(pipe: int) -> bytes:
    try:
        return os.read(pipe, 1 << 20)
    except BlockingIOError:
        return b""
