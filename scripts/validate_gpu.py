"""Validate the GPU path on a machine with no network, and leave the results in one folder.

    python3 scripts/validate_gpu.py fetch WHEELS [PACKAGE...]    where there is a network
    python3 scripts/validate_gpu.py run WHEELS OUT [--rehearse]  on the GPU machine

It needs only Python with pip, and a C++ compiler. Packages that this Python has already are used
as they are, so WHEELS need hold only the others. --rehearse uses the host driver, set to act as
an H100 on a CUDA 13.0 driver whose contexts take 2 s to make.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = [
    "cuda-bindings", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-nvtx",
    "numpy", "pyperf", "rich",
    "uv", "jinja2", "scikit-build-core", "pybind11", "cmake", "ninja", "pytest", "hypothesis",
]  # fmt: skip
STEP_SECONDS = 240
FIND_NSYS = "from cuda_overhead.tools import find_tool; exit(not find_tool('nsys'))"
REHEARSAL = {
    "CUDA_OVERHEAD_REHEARSE": "1",
    "CUDA_OVERHEAD_HOST_CC": "9.0",
    "CUDA_OVERHEAD_HOST_VERSION": "13000",
    "CUDA_OVERHEAD_HOST_CONTEXT_SECONDS": "2",
}


def fetch(wheels: Path, packages: list[str], python: str) -> int:
    # A 13.0 driver runs the cubins of any NVRTC 13, and these bindings ask nothing newer of it.
    wanted = packages or [f"{name}==13.0.*" if "cuda" in name else name for name in PACKAGES]
    tags = ["manylinux2014", "manylinux2010", *(f"manylinux_2_{n}" for n in range(5, 35))]
    flags = [f"--platform={tag}_x86_64" for tag in tags]
    flags += ["--only-binary=:all:", f"--python-version={python}", "-d", str(wheels)]
    return subprocess.run([sys.executable, "-m", "pip", "download", *flags, *wanted]).returncode


def make_environment(folder: Path) -> Path:
    """An empty environment that also sees this Python's packages, which it never changes."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    outer = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    (site / "outer.pth").write_text(f"import site; list(map(site.addsitedir, {outer!r}))\n")
    return folder / "bin" / "python"


def record(line: str, out: Path) -> None:
    print(line, flush=True)
    with (out / "summary.txt").open("a") as summary:
        print(line, file=summary)


def step(name: str, command: list[object], out: Path, environment: Mapping[str, str]) -> bool:
    """Run a command. Its output goes to the log, and one line to the summary."""
    started = time.monotonic()
    with (out / "log.txt").open("a") as log:
        print(f"\n## {name}", file=log, flush=True)
        # SIGTERM lets a run save what it has.
        limited = ["timeout", "--kill-after=15", str(STEP_SECONDS), *map(str, command)]
        done = subprocess.run(limited, stdout=log, stderr=log, env=environment, cwd=ROOT)
    outcome = "FAILED" if done.returncode else "ok"
    record(f"{name}: {outcome}, {time.monotonic() - started:.0f} s", out)
    return done.returncode == 0


def validate(wheels: Path, out: Path, rehearse: bool, scratch: Path) -> bool:
    python = make_environment(scratch / "environment")
    path = os.pathsep.join([str(python.parent), sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, **(REHEARSAL if rehearse else {})}
    pip = [python, "-m", "pip", "install", "-q", "--no-index", "--find-links", wheels]
    if not (
        step("packages", [*pip, *PACKAGES], out, environment)
        and step("build", [*pip, "--no-build-isolation", "--no-deps", ROOT], out, environment)
    ):
        return False
    tool, driver = [python, "-m", "cuda_overhead"], ["--driver", "host" if rehearse else "gpu"]
    steps: dict[str, list[object]] = {
        "doctor": [*tool, "doctor", *driver],
        "verify": [*tool, "verify"],
        "GPU tests": [python, "-m", "pytest", "-m", "gpu", "-s", "-q", "-p", "no:cacheprovider"],
        "selftest": [*tool, "selftest", "-q", *driver],
        "suite": [*tool, "run", "-q", *driver, "--output-dir", out],
    }
    environment["CUDA_OVERHEAD_SIDE_BY_SIDE"] = str(table := out / "host-beside-gpu.md")
    passed = [step(name, command, out, environment) for name, command in steps.items()]
    shutil.rmtree(out / "results", ignore_errors=True)  # a second copy of the suite's files
    if table.exists():
        record(f"host beside GPU: {table.read_text().splitlines()[-1]}", out)
    if subprocess.run([python, "-c", FIND_NSYS], env=environment).returncode:
        record("trace: skipped, since nsys was not found", out)
    else:
        trace = [*tool, "trace", "cases", *driver, "--output-dir", scratch]
        passed.append(step("trace", trace, out, environment))
        for file in scratch.glob("results/traces/*/cases.json"):
            shutil.copy(file, out / "trace.json")
    return all(passed)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    fetching, running = commands.add_parser("fetch"), commands.add_parser("run")
    for command in (fetching, running):
        command.add_argument("wheels", type=Path)
    fetching.add_argument("packages", nargs="*", help="default: all that a bare Python needs")
    fetching.add_argument("--python", default="3.12", help="the GPU machine's version")
    running.add_argument("out", type=Path)
    running.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if options.command == "fetch":
        return fetch(options.wheels, options.packages, options.python)
    out, started = options.out.resolve(), time.monotonic()
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        parser.error(f"{out} is not empty. Name a new folder")
    with tempfile.TemporaryDirectory() as scratch:
        passed = validate(options.wheels.resolve(), out, options.rehearse, Path(scratch))
    what = "rehearsal on the host driver" if options.rehearse else "GPU validation"
    print(f"{what}: {'passed' if passed else 'FAILED'}, {time.monotonic() - started:.0f} s")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
