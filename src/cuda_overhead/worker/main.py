"""A worker's request loop: one JSON object a line, in each direction."""

import ctypes
import json
import os
import signal
import sys
import traceback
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

    def catalogue(self, files: list[str]) -> list[dict[str, Any]]:
        from cuda_overhead.cases.catalogue import describe, load_cases

        return [asdict(describe(*item)) for item in load_cases(files).items()]

    def open(self, setup: dict[str, Any]) -> dict[str, str]:
        from cuda_overhead.worker.session import Session

        self._session = Session(Setup(**setup))
        return self._session.describe()

    def calibrate(self, case: str, side: Side, loops: int) -> int:
        """Run an arm for the first time, and choose its loop count unless `loops` gives it."""
        self._time(Slice(case, side, 1))  # fixtures and lazy loading
        declared = self._session.cases[case]
        if loops or declared.slow:
            return loops or 1
        return calibrate(lambda count: self._time(Slice(case, side, count)), declared.batch)

    def cubins(self) -> dict[str, str]:
        return self._session.device.cubins

    def time(self, slices: list[list[Any]]) -> list[Timing]:
        return [self._time(Slice(*item)) for item in slices]

    def close(self) -> None:
        for case in self._session.cases_in_use():
            self._announce(case, "cleanup")
            self._session.release(case)
        self._announce("", "")
        self._session.device.close()

    def _time(self, request: Slice) -> Timing:
        self._announce(request.case, request.side)
        return self._session.time(request)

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

    if isinstance(error, Unsupported):
        return {"skipped": str(error)}
    if isinstance(error, CaseError):
        return {"failed": str(error)}
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}, line {frame.lineno}"  # noqa: PTH119
    return {"failed": f"{type(error).__name__}: {error} ({place})"}


def main() -> None:
    parent, replies, heartbeat = map(int, sys.argv[1:])
    # Even a hung worker must not outlive a parent that was killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent:
        return
    requests = Requests(heartbeat)
    with os.fdopen(replies, "w") as output:
        for line in sys.stdin:
            name, arguments = json.loads(line)
            try:
                reply = {"result": getattr(requests, name)(**arguments)}
            except Exception as error:  # noqa: BLE001 - a case may raise anything
                reply = _describe_error(error)
            print(json.dumps(reply), file=output, flush=True)
