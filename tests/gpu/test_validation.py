"""scripts/validate_gpu.py: its deadline and order, and a rehearsal as on a GPU machine."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.bench.results.read import load
from cuda_overhead.support.tools import require_tool

SCRIPT = Path(__file__).parents[2] / "scripts" / "validate_gpu.py"
script = runpy.run_path(str(SCRIPT))
# What a GPU machine's Python is taken to have. It has no pyperf and no uv.
INSTALLED = [
    "pip", "cuda-bindings==13.0.*", "nvidia-cuda-nvrtc==13.0.*", "nvidia-cuda-runtime==13.0.*",
    "nvidia-nvtx", "numpy", "rich", "jinja2", "pytest", "hypothesis", "psutil", "pybind11",
    "scikit-build-core", "cmake", "ninja",
]  # fmt: skip
NSYS_WITHOUT_IMPORTER = """#!/bin/sh
while [ "$1" != -o ]; do shift; done
echo raw > "$2.qdstrm"
"""


def program(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def summary(folder):
    lines = (folder / "summary.txt").read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines)


def validate(folder, python_text, deadline=540, seconds_a_step=1):
    """Go through the steps with a stand-in for Python, on a clock that each step moves on."""
    python = program(folder / "python", f"#!/bin/sh\necho step >> {folder}/ticks\n{python_text}")
    (ticks := folder / "ticks").touch()

    def clock():
        return seconds_a_step * len(ticks.read_text().split())

    steps = script["Steps"](folder, os.environ, deadline, clock)
    script["validate"](steps, python, "gpu", [], folder / "scratch")
    return steps.passed, summary(folder)


def test_nothing_follows_a_failed_doctor(tmp_path):
    assert validate(tmp_path, "exit 3") == (False, {"doctor": "FAILED, 1 s"})


def test_a_failed_selftest_fails_the_validation(tmp_path):
    passed, lines = validate(tmp_path, '[ "$3" != selftest ]')
    assert not passed
    assert [name for name, line in lines.items() if line.startswith("FAILED")] == ["selftest"]


def test_the_core_suite_comes_first_and_is_saved_before_the_deadline(tmp_path):
    writes = 'for last; do :; done; [ $3 = run ] || exit 0; mkdir -p "$last"; cd "$last"\n'
    passed, lines = validate(tmp_path, f"{writes}touch results-cpp.json", 205, seconds_a_step=100)
    assert not passed
    assert [name for name, line in lines.items() if line.startswith("ok")] == [
        "doctor",
        "core suite",
    ]
    assert lines["whole suite"].startswith("NOT RUN")
    assert (tmp_path / "core-cpp.json").exists()


def test_a_step_that_outlasts_the_deadline_is_ended(tmp_path):
    passed, lines = validate(tmp_path, "sleep 1000", script["GRACE_SECONDS"] + 1, seconds_a_step=0)
    assert (passed, lines) == (False, {"doctor": "CUT SHORT by the deadline, 0 s"})


@pytest.mark.rehearsal
@pytest.mark.skipif(not shutil.which("pixi"), reason="needs pixi, for a Python 3.12")
def test_a_rehearsal_with_no_pyperf_uv_or_registry(tmp_path):
    where = ["python", "-c", "import sys; print(sys.executable)"]
    base = subprocess.check_output(["pixi", "exec", "-s", "python=3.12", "--", *where], text=True)
    python, wheels, out = tmp_path / "image/bin/python", tmp_path / "wheels", tmp_path / "out"
    uv = [require_tool("uv"), "-q"]
    subprocess.run([*uv, "venv", "--no-project", "-p", base.strip(), python.parents[1]], check=True)
    subprocess.run([*uv, "pip", "install", "-p", python, *INSTALLED], check=True, cwd=tmp_path)
    subprocess.run([python, SCRIPT, "fetch", wheels, "pyperf", "msgspec", "tomli"], check=True)
    program(python.with_name("nsys"), NSYS_WITHOUT_IMPORTER)
    bare = {"PATH": os.defpath, "HOME": str(tmp_path), "CUDA_OVERHEAD_HOST_CONTEXT_SECONDS": "0"}
    if not shutil.which("c++", path=os.defpath):
        bare |= {"CXX": shutil.which(os.environ["CXX"]), "LDFLAGS": f"-Wl,-rpath,{sys.prefix}/lib"}
    flags = ["--rehearse", "--fast", "--deadline", "3000"]
    done = subprocess.run([python, SCRIPT, "run", wheels, out, *flags], env=bare, check=False)
    lines = summary(out)
    steps = ["packages", "build", "doctor", "core suite", "GPU tests", "verify", "whole suite"]
    steps.append("programs")
    assert [lines.get(name, "")[:2] for name in steps] == ["ok"] * 8, (out / "log.txt").read_text()
    assert done.returncode == 0
    assert lines["trace"].startswith("skipped, since this nsys lacks its importer")
    core = load(out / "core-python.json")
    assert (len(core.series), core.metadata["python_version"][:4]) == (44, "3.12")
    assert len(load(out / "results-python.json").series) > 100
