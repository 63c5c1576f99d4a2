"""A worker's entry. It answers a live parent through pipes, or requests that were sent ahead."""

import ctypes
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuda_overhead.bench.protocol import PICKLE_PROTOCOL, Activity, Answer, Probe, Refusal, Request
from cuda_overhead.bench.worker import libraries
from cuda_overhead.support import errors

if TYPE_CHECKING:
    from cuda_overhead.bench.worker.requests import Responder

_PR_SET_PDEATHSIG = 1


@cache
def _responder(announce: Callable[[Activity], object]) -> "Responder":
    """Make the responder. It imports the bindings, which must come after our C++ library."""
    libraries.load_cpp_library()
    from cuda_overhead.bench.worker.requests import Responder

    return Responder(announce)


def _answer(request: Request[Any], announce: Callable[[Activity], object]) -> Answer | Refusal:
    try:
        if isinstance(request, Probe):
            return request.reply(libraries.probe_system_driver())
        return _responder(announce).answer(request)
    except Exception as error:  # noqa: BLE001 - a case may raise anything
        return _refusal(error)


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, ImportError) and (error.name or "").split(".")[0] == "cuda":
        remedy = "Run `pip install 'cuda-bindings[all]'`"
        return Refusal("fatal", f"cuda.bindings does not import ({error}). {remedy}.")
    if isinstance(error, errors.OverheadError):
        return Refusal("bad input" if isinstance(error, errors.InputError) else "fatal", str(error))
    if isinstance(error, errors.Unsupported):
        return Refusal("skipped", str(error))
    is_ours = isinstance(error, errors.CaseError)
    return Refusal("failed", str(error) if is_ours else errors.describe_exception(error, None))


def _serve(parent: int, replies: int, heartbeat: int) -> None:
    # Even a hung worker must not outlive a parent that was killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent:
        return

    encoded = cache(partial(pickle.dumps, protocol=PICKLE_PROTOCOL))

    def announce(activity: Activity) -> None:
        os.pwrite(heartbeat, time.monotonic_ns().to_bytes(8, "little") + encoded(activity), 0)

    # A user's case that reads its input must not take the parent's requests.
    incoming = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with os.fdopen(incoming, "rb") as requests, os.fdopen(replies, "wb") as output:
        while requests.peek(1):
            data = pickle.dumps(_answer(pickle.load(requests), announce), PICKLE_PROTOCOL)
            output.write(len(data).to_bytes(8, "little") + data)
            output.flush()


def _replay(path: str) -> None:
    """Answer the requests in a file. Nobody reads the replies, so a refusal ends the process."""
    activities = [Activity()]
    for request in pickle.loads(Path(path).read_bytes()):
        if isinstance(reply := _answer(request, activities.append), Refusal):
            arm = next((each.arm for each in reversed(activities) if each.arm), None)
            sys.exit(f"{arm.form}: {reply.reason}" if arm else reply.reason)


def main() -> None:
    if sys.argv[1].isdigit():
        _serve(*map(int, sys.argv[1:]))
    else:
        _replay(sys.argv[1])
