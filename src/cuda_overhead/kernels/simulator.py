"""The occupancy file and the environment that MacSim's trace generator reads."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from cuda_overhead.kernels.figures import Kernel
from cuda_overhead.kernels.occupancy import capability
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.programs import run_attached
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.safe_writes import write_together


def write_occupancy_file(path: Path, kernels: Sequence[Kernel]) -> None:
    if len({kernel.arch for kernel in kernels}) > 1:
        raise InputError("an occupancy file is for one architecture. Choose it with --arch.")
    lines = dict.fromkeys(f"{k.mangled_name} {k.registers} {k.shared_bytes}\n" for k in kernels)
    if len(lines) > len({kernel.mangled_name for kernel in kernels}):
        raise InputError("two different kernels have one name. Give their files one at a time.")
    write_together({path: "".join(lines).encode()})


def move_aside(folder: Path, occupancy_file: Path) -> Path | None:
    """Leave an empty folder, and return where its earlier contents went."""
    folder = folder.resolve()
    moved = None
    if any(path.resolve().is_relative_to(folder) for path in (Path.cwd(), occupancy_file)):
        raise InputError(
            f"{folder} holds this folder or the occupancy file. Give --trace-path its own."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        moved = folder.rename(folder.with_name(f"{folder.name}.{datetime.now():%Y%m%d-%H%M%S-%f}"))
    folder.mkdir(parents=True, exist_ok=True)
    return moved


def run_command(
    command: Sequence[str], occupancy_file: Path, traces: Path, arch: str | None, progress: Progress
) -> int:
    """Run the trace generator, with an empty folder for its traces, and return its exit status."""
    if not arch:
        raise InputError("the log names no architecture for COMPUTE_VERSION. Give --arch.")
    if moved := move_aside(traces, occupancy_file):
        progress.say(f"Earlier traces are now in {moved}")
    major, minor = divmod(capability(arch), 10)
    environment = {
        **os.environ,
        "KERNEL_INFO_PATH": str(occupancy_file.absolute()),
        "TRACE_PATH": f"{traces.absolute()}/",
        "USE_KERNEL_NAME": "1",
        "COMPUTE_VERSION": f"{major}.{minor}",
    }
    return run_attached(command, environment)
