"""The device and primary context that all of a worker's cases share."""

import hashlib
from collections.abc import Mapping

from cuda.bindings import driver

from cuda_overhead.bench.cases.status import checked
from cuda_overhead.support.errors import CaseError


class Device:
    def __init__(self, ordinal: int, cubins: Mapping[str, bytes]) -> None:
        self.ordinal = ordinal
        self.cubins = dict(cubins)
        self.handle = checked("cuDeviceGet", ordinal)
        self.name: str = (
            checked("cuDeviceGetName", 256, self.handle).split(b"\0")[0].decode(errors="replace")
        )
        self.capability = (
            self.attribute("COMPUTE_CAPABILITY_MAJOR"),
            self.attribute("COMPUTE_CAPABILITY_MINOR"),
        )
        self.context = checked("cuDevicePrimaryCtxRetain", self.handle)
        checked("cuCtxSetCurrent", self.context)

    def close(self) -> None:
        checked("cuCtxSetCurrent", driver.CUcontext(0))
        checked("cuDevicePrimaryCtxRelease", self.handle)

    def attribute(self, name: str) -> int:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(checked("cuDeviceGetAttribute", attribute, self.handle))

    def compile_options(self) -> list[bytes]:
        # A real architecture gives a cubin; an older driver would refuse a newer NVRTC's PTX.
        # With a driver present NVRTC may answer from a cache, which is not a compilation.
        return [b"--gpu-architecture=sm_%d%d" % self.capability, b"--no-cache"]

    def cubin(self, source: str) -> bytes:
        key = hashlib.sha256(source.encode()).hexdigest()
        if key not in self.cubins:
            self.cubins[key] = self._compile(source)
        return self.cubins[key]

    def _compile(self, source: str) -> bytes:
        options = self.compile_options()
        program = checked("nvrtcCreateProgram", source.encode(), b"kernels.cu", 0, [], [])
        try:
            checked("nvrtcCompileProgram", program, len(options), options)
            return fetch("CUBIN", program)
        except CaseError as error:
            log = fetch("ProgramLog", program).rstrip(b"\0").decode(errors="replace")
            raise CaseError(f"{error}: {log.strip()}") from None
        finally:
            checked("nvrtcDestroyProgram", program)


def fetch(product: str, program: object) -> bytes:
    buffer = bytes(checked(f"nvrtcGet{product}Size", program))
    checked(f"nvrtcGet{product}", program, buffer)  # the bindings write into it
    return buffer
