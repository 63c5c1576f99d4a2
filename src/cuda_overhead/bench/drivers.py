"""Choosing between NVIDIA's driver and the host driver."""

import os
from dataclasses import dataclass

from cuda_overhead.bench.engine import ask
from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Open, Probe, Setup, SystemDriver
from cuda_overhead.support.errors import MeasurementError

_NO_DEVICE = 100
_BROKEN = {
    34: "libcuda.so.1 is the CUDA toolkit's stub. Remove its `stubs` folder from LD_LIBRARY_PATH",
    35: "the NVIDIA driver is too old. Update it",
    802: "the system is not ready. Start nvidia-fabricmanager",
    803: "libcuda.so.1 does not match the NVIDIA kernel module. Reboot if the driver was updated, "
    "or remove the other copy from LD_LIBRARY_PATH",
    804: "the cuda-compat driver does not support this GPU. Remove it from LD_LIBRARY_PATH",
}


@dataclass(frozen=True)
class Choice:
    kind: str  # gpu or host
    why: str

    @property
    def announcement(self) -> str:
        return f"Using the {'NVIDIA' if self.kind == 'gpu' else 'host'} driver, because {self.why}."

    @property
    def build(self) -> str:
        """What a worker loads in order to measure."""
        if self.kind == "gpu":
            return "gpu"
        return "faulty" if os.environ.get("CUDA_OVERHEAD_HOST_FAULT") else "fast"


def choose_driver(wanted: str, launch: Launch) -> Choice:
    if wanted == "host":
        return Choice("host", "--driver host was given")
    return decide(wanted, ask(launch, Probe()))


def describe_gpu() -> dict[str, str]:
    if (choice := choose_driver("auto", Launch())).kind != "gpu":
        raise MeasurementError(
            f"there is no GPU to ask: {choice.why}. Give its capability with --cc."
        )
    return ask(Launch(), Open(Setup("gpu")))


def decide(wanted: str, probe: SystemDriver) -> Choice:
    """Fall back only where there is nothing to measure on. A broken driver is an error."""
    status = probe.status
    if probe.state == "unloadable":
        raise _broken(f"libcuda.so.1 does not load ({probe.detail}). Reinstall the NVIDIA driver")
    if status not in (0, _NO_DEVICE):
        raise _broken(_BROKEN.get(status, "the NVIDIA driver is broken. Check nvidia-smi"), status)
    if probe.state == "missing":
        why = "no NVIDIA driver was found"
    elif status == _NO_DEVICE or probe.devices == 0:
        why = "the NVIDIA driver sees no device"
        if "CUDA_VISIBLE_DEVICES" in os.environ:
            why += " (CUDA_VISIBLE_DEVICES is set)"
    elif probe.state == "ours":
        why = "the libcuda.so.1 on the library path is the host driver"
    else:
        return Choice("gpu", "it has a device")
    if wanted == "gpu":
        raise MeasurementError(
            f"--driver gpu needs a GPU, but {why}. Check nvidia-smi, or use --driver host."
        )
    return Choice("host", why)


def _broken(cause_and_remedy: str, status: int = 0) -> MeasurementError:
    prefix = f"cuInit failed with error {status}: " if status else ""
    return MeasurementError(
        f"{prefix}{cause_and_remedy}. To measure without it, use --driver host."
    )
