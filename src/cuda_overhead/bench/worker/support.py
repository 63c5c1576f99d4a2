"""Whether a case can run here, and whether what it returned means success."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass

import cuda.bindings
from cuda.bindings import driver, nvrtc

from cuda_overhead.bench.cases.declare import Case
from cuda_overhead.bench.cases.device import Device
from cuda_overhead.bench.cases.status import describe_failure
from cuda_overhead.support.errors import CaseError, Unsupported
from cuda_overhead.support.units import dotted


@dataclass(frozen=True)
class Support:
    device: Device
    library: ctypes.CDLL
    driver_version: tuple[int, int]
    on_host: bool

    def require(self, case: Case) -> None:
        version = dotted(self.driver_version)
        if case.skipped:
            raise Unsupported(case.skipped)
        if case.needs_gpu and self.on_host:
            raise Unsupported(case.why_gpu or "it needs a GPU")
        # The host driver also takes the calls of later GPUs, unless it is told which one to be.
        is_any_gpu = self.on_host and not os.environ.get("CUDA_OVERHEAD_HOST_CC")
        if self.device.capability < case.capability and not is_any_gpu:
            raise Unsupported(
                f"needs compute capability {dotted(case.capability)}, "
                f"and the device has {dotted(self.device.capability)}"
            )
        if self.driver_version < case.driver:
            raise Unsupported(f"needs a driver for CUDA {dotted(case.driver)}, not {version}")
        if case.attribute and not self.device.attribute(case.attribute):
            raise Unsupported(f"needs a device with {case.attribute}")
        for call in filter(None, case.calls or ()):
            if not hasattr(nvrtc if call.startswith("nvrtc") else driver, call):
                lacks = f"cuda.bindings {cuda.bindings.__version__} lacks {call}"
                raise (
                    CaseError(f"{lacks}. Check the name") if case.user_file else Unsupported(lacks)
                )
            if call.startswith("cu") and not hasattr(self.library, call):
                raise Unsupported(f"the CUDA {version} driver lacks {call}")


def _statuses(returned: object) -> list[object]:
    results = returned if isinstance(returned, list) else [returned]
    return [result[0] if isinstance(result, tuple) and result else result for result in results]


def check_statuses(
    calls: tuple[str, ...], returned: object, why_not: Callable[[], str | None]
) -> None:
    """A case that names its calls returns the result of each. Any other may return anything."""
    statuses = _statuses(returned)
    if not all(calls):
        for status in statuses:
            kind = type(status).__name__
            if kind in ("CUresult", "cudaError_t", "nvrtcResult") and status != 0:
                if kind == "cudaError_t" and (obstacle := why_not()):
                    raise Unsupported(obstacle)
                raise CaseError(f"its last call returned {getattr(status, 'name', status)}")
        return
    if len(statuses) != len(calls):
        raise CaseError(f"the case declares {len(calls)} calls but returns {len(statuses)} results")
    for call, status in zip(calls, statuses, strict=True):
        if not isinstance(status, int):
            raise CaseError(f"the case must return what {call} returned")
        if status != 0:
            raise CaseError(describe_failure(call, status))
