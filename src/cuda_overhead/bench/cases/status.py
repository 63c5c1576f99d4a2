"""Turning the statuses that cuda.bindings returns into exceptions."""

from typing import Any

from cuda.bindings import driver, nvrtc

from cuda_overhead.support.errors import CaseError


def describe_failure(call: str, status: int) -> str:
    kind = nvrtc.nvrtcResult if call.startswith("nvrtc") else driver.CUresult
    try:
        name = kind(status).name
    except ValueError:
        name = "an unknown error"
    return f"{call} returned {name} ({int(status)})"


def checked(call: str, *arguments: object) -> Any:
    """Make a driver or NVRTC call by name, and return its output if it has one."""
    status, *outputs = getattr(nvrtc if call.startswith("nvrtc") else driver, call)(*arguments)
    if status != 0:
        raise CaseError(describe_failure(call, status))
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
