"""One process's driver, context and fixtures, and the timing of a slice."""

import ctypes
import platform
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import cuda.bindings
from cuda.bindings import driver, nvrtc

from cuda_overhead.cases.bench import Bench
from cuda_overhead.cases.catalogue import load_cases
from cuda_overhead.cases.declare import Case
from cuda_overhead.cases.device import Device
from cuda_overhead.cases.status import CaseError, Unsupported, checked, describe_failure
from cuda_overhead.errors import InputError, MeasurementError
from cuda_overhead.protocol import Setup, Slice, Timing
from cuda_overhead.worker import libraries

_UNBATCHED = 2**62
_USE_CUDA_12 = "`pip install 'cuda-bindings[all]==12.9.*'`"


class Session:
    def __init__(self, setup: Setup) -> None:
        self.host = None if setup.driver == "gpu" else libraries.HostDriver(setup.driver)
        self._library = ctypes.CDLL(libraries.SONAME, ctypes.RTLD_GLOBAL)
        self._nvrtc_version = libraries.load_nvrtc(cuda.bindings.__version__)
        version = ctypes.c_int()
        self._library.cuDriverGetVersion(ctypes.byref(version))
        self._driver_version = version.value // 1000, version.value % 1000 // 10
        self._require_recent_driver()
        self.native = libraries.load_native()
        libraries.require_optimized(self.native.optimized, self.native.flags)
        self.device = _open_device(setup)
        self.cases = load_cases(setup.case_files)
        self._benches: dict[str, Bench] = {}
        self._cleanups: dict[str, ExitStack] = defaultdict(ExitStack)
        self._loop: Any = None

    def _require_recent_driver(self) -> None:
        have, need = self._driver_version, self._nvrtc_version[0]
        if have[0] < need:
            other = f", or use the CUDA 12 bindings: {_USE_CUDA_12}" if have[0] == 12 else ""
            raise MeasurementError(
                f"the driver supports CUDA {_dotted(have)}, but cuda.bindings and NVRTC are for "
                f"CUDA {need}. Update the NVIDIA driver{other}."
            )

    def describe(self) -> dict[str, str]:
        """The facts about this environment that result files record."""
        return {
            "driver_version": _dotted(self._driver_version),
            "gpu": self.device.name,
            "compute_capability": _dotted(self.device.capability),
            "cuda_bindings_version": cuda.bindings.__version__,
            "nvrtc_version": _dotted(self._nvrtc_version),
            "python_version": platform.python_version(),
            "cpp_compiler": self.native.compiler,
            "cpp_flags": self.native.flags or "none",
        }

    def time(self, request: Slice) -> Timing:
        """Run one slice. Raises CaseError rather than return the time of an error path."""
        case, bench = self.cases[request.case], self._bench(request.case)
        loop = self._loop = self.native.Loop(request.loops, request.lead, case.batch or _UNBATCHED)
        try:
            if request.side == "cpp":
                statuses = self.native.run_twin(
                    case.twin or request.case, bench, case.body.__globals__
                )
            else:
                statuses = case.body(bench)
        finally:
            # A failed call also explains any exception that its missing output caused.
            self._raise_driver_failure(loop.drain_status)
        _check_statuses(case, statuses)
        if not loop.finished:
            raise CaseError("the case must run `for _ in bench.loop()` to its end")
        return Timing(loop.elapsed_ns, loop.drain_ns, loop.batches)

    def release(self, case_id: str) -> None:
        """Free a case's fixtures."""
        self._benches.pop(case_id, None)
        self._cleanups.pop(case_id, ExitStack()).close()

    def cases_in_use(self) -> list[str]:
        return list(self._benches)

    def _bench(self, case_id: str) -> Bench:
        if case_id not in self._benches:
            self._require_support(self.cases[case_id])
            self._benches[case_id] = Bench(self.device, self._cleanups[case_id], self._current_loop)
        return self._benches[case_id]

    def _current_loop(self) -> Iterable[None]:
        loop: Iterable[None] = self._loop
        return loop

    def _require_support(self, case: Case) -> None:
        if self.device.capability < case.capability:
            raise Unsupported(
                f"needs compute capability {_dotted(case.capability)}, "
                f"and the device has {_dotted(self.device.capability)}"
            )
        for call in case.calls:
            if not hasattr(nvrtc if call.startswith("nvrtc") else driver, call):
                raise Unsupported(f"cuda.bindings {cuda.bindings.__version__} lacks {call}")
            if call.startswith("cu") and not hasattr(self._library, call):
                raise Unsupported(f"the CUDA {_dotted(self._driver_version)} driver lacks {call}")

    def _raise_driver_failure(self, drain_status: int) -> None:
        failure = self.host.take_failure() if self.host else None
        if drain_status and (failure is None or failure[0] == "cuCtxSynchronize"):
            cause = describe_failure("cuCtxSynchronize", drain_status)
            raise CaseError(f"its work failed on the device: at the drain, {cause}")
        if failure:
            raise CaseError(describe_failure(*failure))


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


def _open_device(setup: Setup) -> Device:
    try:
        checked("cuInit", 0)
        count = checked("cuDeviceGetCount")
        if setup.device >= count:
            choice = "Only device 0 exists" if count == 1 else f"Choose from 0 to {count - 1}"
            raise InputError(f"there is no device {setup.device}. {choice}.")
        device = Device(setup.device, setup.cubins)
    except CaseError as error:
        raise MeasurementError(
            f"cannot open device {setup.device}: {error}. Check with nvidia-smi that it is free "
            "and has memory left, or choose another with --device."
        ) from None
    architecture = device.capability[0] * 10 + device.capability[1]
    supported = checked("nvrtcGetSupportedArchs")
    if architecture not in supported:
        device.close()
        older = architecture < min(supported)
        raise MeasurementError(
            f"this NVRTC cannot compile for the device (sm_{architecture}). "
            + (f"Use the CUDA 12 bindings: {_USE_CUDA_12}." if older else "Install a newer one.")
        )
    return device


def _check_statuses(case: Case, returned: object) -> None:
    results = returned if isinstance(returned, list) else [returned]
    if len(results) != len(case.calls):
        raise CaseError(f"the case declares {len(case.calls)} calls but returns {len(results)}")
    for call, result in zip(case.calls, results, strict=True):
        status = result[0] if isinstance(result, tuple) else result
        if not isinstance(status, int):
            raise CaseError(f"the case must return what {call} returned")
        if status != 0:
            raise CaseError(describe_failure(call, status))
