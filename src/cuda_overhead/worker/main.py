"""A worker's request loop: one JSON object a line, in each direction."""

import ctypes
import importlib
import json
import os
import signal
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from cuda_overhead.errors import MeasurementError, OverheadError
from cuda_overhead.protocol import Setup, Side, Slice, Timing
from cuda_overhead.worker import libraries
from cuda_overhead.worker.calibration import calibrate

if TYPE_CHECKING:
    from cuda_overhead.worker.session import Session

_PR_SET_PDEATHSIG = 1


class Requests:
    """Each public method is a request that the parent can make."""

    _session: "Session"

    def __init__(self, heartbeat: int) -> None:
        self._heartbeat = heartbeat

    def probe(self) -> dict[str, Any]:
        return libraries.probe_system_driver()

    def catalogue(self) -> list[dict[str, Any]]:
        from cuda_overhead.cases.catalogue import describe, load_cases

        cases = self._session.cases if hasattr(self, "_session") else load_cases()
        return [asdict(case) for case in describe(cases)]

    def sources(self) -> dict[str, tuple[str, str, str]]:
        from cuda_overhead.cases.catalogue import load_cases, sources

        return {name: sources(case) for name, case in load_cases().items()}

    def open(self, setup: dict[str, Any]) -> dict[str, str]:
        libraries.load_cpp_library()
        from cuda_overhead.worker.session import Session

        self._session = Session(Setup(**setup), self._announce)
        return self._session.describe()

    def call(self, function: str, **arguments: Any) -> object:
        """Call `module:name` with the session. A crash is blamed on the argument `case`."""
        module, _, name = function.partition(":")
        self._announce(arguments.get("case", ""), "set-up")
        return getattr(importlib.import_module(module), name)(self._session, **arguments)

    def calibrate(self, case: str, side: Side, loops: int, least_seconds: float) -> int:
        """Run an arm for the first time, and choose its loop count unless `loops` gives it."""
        self._session.time(Slice(case, side, 1))  # fixtures and lazy loading
        declared = self._session.cases[case]
        if loops or (declared.slow and not least_seconds):
            return loops or 1
        return calibrate(
            lambda count: self._session.time(Slice(case, side, count)),
            None if declared.slow else declared.batch,
            least_seconds * 1e9,
        )

    def cubins(self) -> dict[str, str]:
        return self._session.device.cubins

    def time(self, slices: list[list[Any]]) -> list[Timing]:
        return [self._session.time(Slice(*item)) for item in slices]

    def close(self) -> None:
        for case in self._session.cases_in_use():
            self._session.release(case)
        self._announce("", "")
        self._session.device.close()

    def _announce(self, case: str, stage: str) -> None:
        """Tell the parent what runs next, so that it can name the case that crashes or hangs."""
        os.write(self._heartbeat, f"{stage} {case}\n".encode())


def _describe_error(error: Exception) -> dict[str, Any]:
    if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "cuda":
        error = MeasurementError(
            f"cuda.bindings does not import ({error}). Run `pip install 'cuda-bindings[all]'`."
        )
    if isinstance(error, OverheadError):
        return {"fatal": str(error), "exit_status": error.exit_status}
    from cuda_overhead.cases.status import CaseError, Unsupported
    from cuda_overhead.cases.user import describe_exception

    if isinstance(error, Unsupported):
        return {"skipped": str(error)}
    if isinstance(error, CaseError):
        return {"failed": str(error)}
    return {"failed": describe_exception(error, None)}


def main() -> None:
    parent, replies, heartbeat = map(int, sys.argv[1:])
    # Even a hung worker must not outlive a parent that was killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent:
        return
    requests = Requests(heartbeat)
    # A user's case that reads its input must not take the parent's requests.
    incoming = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with os.fdopen(incoming) as lines, os.fdopen(replies, "w") as output:
        for line in lines:
            name, arguments = json.loads(line)
            try:
                reply = {"result": getattr(requests, name)(**arguments)}
            except Exception as error:  # noqa: BLE001 - a case may raise anything
                reply = _describe_error(error)
            print(json.dumps(reply), file=output, flush=True)
