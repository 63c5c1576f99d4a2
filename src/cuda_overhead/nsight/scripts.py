"""Tracing copies of a user's script."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import cuda_overhead_marks
from cuda_overhead.errors import InputError
from cuda_overhead.installation import built_file
from cuda_overhead.nsight.nsys import Job


def script_command(script: Path, python: Path | None, arguments: Sequence[str]) -> list[str]:
    if not script.is_file():
        raise InputError(f"{script} is not a file. Name a Python script.")
    if not (interpreter := shutil.which(python or sys.executable)):
        raise InputError(f"{python} is not a program. Give --python the path of an interpreter.")
    return [str(Path(interpreter).absolute()), str(script.absolute()), *arguments]


def script_jobs(
    command: Sequence[str], copies: int, devices: Sequence[str], folder: Path
) -> list[Job]:
    """The copies take the devices in turn."""
    # Only the helper goes on the script's path: our other packages could hide the user's.
    (helper := folder.absolute() / "helper").mkdir()
    shutil.copy(cuda_overhead_marks.__file__, helper / "cuda_overhead_marks.py")
    jobs = []
    for number in range(copies):
        (own := folder / f"process-{number}").mkdir()
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(
                filter(None, [os.environ.get("PYTHONPATH"), str(helper)])
            ),
            "BENCHMARK_PY": "1",
            "BENCHMARK_OUTPUT_DIR": str(own.absolute()),
            "CUDA_OVERHEAD_MARKS": str(built_file("libmarks.so")),
            **({"CUDA_VISIBLE_DEVICES": devices[number % len(devices)]} if devices else {}),
        }
        jobs.append(Job(command, environment, own))
    return jobs
