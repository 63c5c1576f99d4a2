"""Finding the outside programs that some commands use."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.support.errors import InputError, MeasurementError


@dataclass(frozen=True)
class Tool:
    use: str
    remedy: str
    # Globs for where it is often installed off the PATH. Relative ones start at an environment.
    places: tuple[str, ...] = ()


_NSIGHT = "Use `pixi run -e profile`, or install conda-forge's nsight-compute"
TOOLS = {
    "nsys": Tool(
        "traces",
        f"{_NSIGHT} or NVIDIA's Nsight Systems",
        (
            "nsight-compute-*/host/target-linux-*/nsys",
            "/opt/nvidia/nsight-systems*/*/bin/nsys",
            "/usr/local/cuda*/bin/nsys",
            "/opt/nvidia/nsight-compute/*/host/target-linux-*/nsys",
        ),
    ),
    "ncu": Tool(
        "kernel profiles", _NSIGHT, ("/usr/local/cuda*/bin/ncu", "/opt/nvidia/nsight-compute/*/ncu")
    ),
    "nvcc": Tool(
        "compiling kernels, in place of NVRTC",
        "Install the CUDA toolkit",
        ("/usr/local/cuda*/bin/nvcc",),
    ),
    "valgrind": Tool(
        "counting instructions", "Run `apt install valgrind` or `pixi global install valgrind`"
    ),
    "uv": Tool("comparing releases", "Run `pip install uv`"),
}


def _version_order(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]


def find_tool(name: str) -> Path | None:
    """Look on the PATH, beside this Python, and then in the usual places, newest first."""
    if found := shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent):
        return Path(found)
    prefixes = [sys.prefix, *filter(None, [os.environ.get("CONDA_PREFIX")])]
    for place in TOOLS[name].places:
        for root in ["/"] if place.startswith("/") else prefixes:
            matches = [p for p in Path(root).glob(place.lstrip("/")) if os.access(p, os.X_OK)]
            if matches:
                return max(matches, key=_version_order)
    return None


def _program(given: Path) -> str | None:
    """A Path drops the ./ of ./NAME, so a bare name is looked for here too."""
    return shutil.which(given) or shutil.which(given.absolute())


def require_tool(name: str, given: Path | None = None) -> Path:
    """The program that the user named, else the one that is found."""
    if given:
        if not (found := _program(given)):
            raise InputError(f"{given} is not a program. Give the path of {name}.")
        return Path(found).absolute()
    if not (path := find_tool(name)):
        raise MeasurementError(f"{name} was not found. {TOOLS[name].remedy}.")
    return path


def require_python(given: Path | None) -> Path:
    if not (found := _program(given or Path(sys.executable))):
        raise InputError(f"{given} is not a program. Give --python the path of an interpreter.")
    return Path(found).absolute()


def require_script(script: Path) -> Path:
    if not script.is_file():
        raise InputError(f"{script} is not a file. Name a Python script.")
    return script.absolute()
