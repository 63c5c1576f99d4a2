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
import site
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = [
    "cuda-bindings", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-nvtx",
    "numpy", "pyperf", "rich", "msgspec", "packaging", "tomli",
    "jinja2", "scikit-build-core", "pybind11", "cmake", "ninja", "pytest", "hypothesis",
]  # fmt: skip
GRACE_SECONDS = 8  # before the deadline a step gets SIGTERM, so that a run can save what it has
TIMED_OUT = 124
SIDE_BY_SIDE = "host-beside-gpu.md"
FIND_NSYS = "from cuda_overhead.support.tools import find_tool; exit(not find_tool('nsys'))"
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
    (inner,) = folder.glob("lib/python*/site-packages")
    outer = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    # cuda.pathfinder looks for NVRTC under site's prefixes, and not on sys.path.
    prefixes = [*site.PREFIXES, site.getuserbase()]
    (inner / "outer.pth").write_text(
        f"import site; site.PREFIXES += [p for p in {prefixes!r} if p not in site.PREFIXES]\n"
        f"import site; list(map(site.addsitedir, {outer!r}))\n"
    )
    return folder / "bin" / "python"


@dataclass
class Steps:
    """Runs commands until a deadline. Output goes to the log, and a line each to the summary."""

    out: Path
    environment: Mapping[str, str]
    deadline: float
    clock: Callable[[], float] = time.monotonic
    passed: bool = True

    def record(self, line: str) -> None:
        print(line, flush=True)
        with (self.out / "summary.txt").open("a") as summary:
            print(line, file=summary)

    def run(self, name: str, *command: object, excuse: Callable[[], str] = str) -> bool:
        """`excuse` may give the reason why a failure is only a skip."""
        started = self.clock()
        if (seconds := self.deadline - started - GRACE_SECONDS) < 1:
            self.record(f"{name}: NOT RUN, since the deadline had come")
            self.passed = False
            return False
        with (self.out / "log.txt").open("a") as log:
            print(f"\n## {name}", file=log, flush=True)
            limited = ["timeout", f"--kill-after={GRACE_SECONDS - 1}", f"{seconds:.1f}", *command]
            status = subprocess.call(
                list(map(str, limited)), stdout=log, stderr=log, env=self.environment, cwd=ROOT
            )
        took = self.clock() - started
        if status and (reason := excuse()):
            self.record(f"{name}: skipped, since {reason}")
            return False
        late = status == TIMED_OUT or took >= seconds
        outcome = "ok" if not status else "CUT SHORT by the deadline" if late else "FAILED"
        self.record(f"{name}: {outcome}, {took:.0f} s")
        self.passed &= not status
        return not status


def install(steps: Steps, python: Path, wheels: Path) -> bool:
    pip = [python, "-m", "pip", "install", "-q", "--no-index", "--find-links", wheels]
    return steps.run("packages", *pip, *PACKAGES) and steps.run(
        "build", *pip, "--no-build-isolation", "--no-deps", ROOT
    )


def validate(steps: Steps, python: Path, driver: str, effort: list[str], scratch: Path) -> None:
    """What matters most comes first, and each result is in the folder as soon as it is made."""
    tool, chosen = [python, "-m", "cuda_overhead"], ["--driver", driver]

    def measure(name: str, prefix: str, *cases: str) -> None:
        folder = scratch / prefix
        steps.run(name, *tool, "run", "-q", *chosen, *effort, *cases, "--output-dir", folder)
        for file in folder.glob("results-*.json"):  # a run that is cut short leaves partial ones
            shutil.copy(file, steps.out / file.name.replace("results", prefix))

    def no_trace() -> str:
        if any(scratch.glob("results/traces/*/*.qdstrm")):
            return "this nsys lacks its importer, and writes a .qdstrm but no report"
        missing = subprocess.call([python, "-c", FIND_NSYS], env=steps.environment)
        return "nsys was not found" if missing else ""

    if not steps.run("doctor", *tool, "doctor", *chosen):
        return
    measure("core suite", "core", "-b", "core")
    pytest = [python, "-m", "pytest", "-s", "-q", "-p", "no:cacheprovider"]
    steps.run("GPU tests", *pytest, "tests/gpu/test_gpu.py")
    if (table := steps.out / SIDE_BY_SIDE).exists():
        steps.record(f"host beside GPU: {table.read_text().splitlines()[-1]}")
    steps.run("verify", *tool, "verify")
    steps.run("programs", python, "scripts/programs_beside_gpu.py", steps.out, driver)
    measure("whole suite", "results")
    if "--fast" not in effort:
        steps.run("selftest", *tool, "selftest", "-q", *chosen)
    trace = ["trace", "cases", *chosen, "--keep-report", "--output-dir", str(scratch)]
    steps.run("trace", *tool, *trace, excuse=no_trace)
    for file in scratch.glob("results/traces/*/cases.json"):
        shutil.copy(file, steps.out / "trace.json")


def environment_for(python: Path, out: Path, rehearse: bool) -> dict[str, str]:
    path = os.pathsep.join([str(python.parent), sysconfig.get_path("scripts"), os.environ["PATH"]])
    own = {"PATH": path, "CUDA_OVERHEAD_SIDE_BY_SIDE": str(out / SIDE_BY_SIDE)}
    return {**(REHEARSAL if rehearse else {}), **os.environ, **own}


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
    running.add_argument("--rehearse", action="store_true", help="use the host driver")
    running.add_argument("--fast", action="store_true", help="use fewer rounds, and no selftest")
    running.add_argument(
        "--deadline", type=int, default=540, metavar="SECONDS", help="for it all (default: 540)"
    )
    options = parser.parse_args()
    if options.command == "fetch":
        return fetch(options.wheels, options.packages, options.python)
    out, started = options.out.resolve(), time.monotonic()
    if not options.wheels.is_dir():
        parser.error(f"{options.wheels} is not a folder. Make it with `fetch`")
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        parser.error(f"{out} is not empty. Name a new folder")
    with tempfile.TemporaryDirectory() as scratch:
        python = make_environment(Path(scratch, "environment"))
        environment = environment_for(python, out, options.rehearse)
        steps = Steps(out, environment, started + options.deadline)
        if install(steps, python, options.wheels.resolve()):
            driver = "host" if options.rehearse else "gpu"
            effort = ["--fast"] if options.fast else []
            validate(steps, python, driver, effort, Path(scratch))
    what = "rehearsal on the host driver" if options.rehearse else "GPU validation"
    outcome = "passed" if steps.passed else "FAILED (log.txt says why)"
    steps.record(f"{what}: {outcome}, {time.monotonic() - started:.0f} s")
    return int(not steps.passed)


if __name__ == "__main__":
    sys.exit(main())
