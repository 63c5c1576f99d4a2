"""Run each heavy test suite, unless it has already passed on the files that it covers.

A pass is recorded in the user's cache folder, under a hash of those files and of the locked
packages. With no such record, as on a new machine, the suite runs.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Git ignores the lock file, but a new release of a dependency can break a suite too.
LOCK_FILE = "pixi.lock"


def products(*names: str) -> tuple[str, ...]:
    """The folders of these products' source and tests."""
    return tuple(f"{top}/{name}/" for name in names for top in ("src/cuda_overhead", "tests"))


@dataclass(frozen=True)
class Suite:
    """The tests with one marker. It covers every file but the unrelated, so new folders count."""

    marker: str
    environment: str
    unrelated: tuple[str, ...]  # the beginnings of paths

    def covers(self, path: str) -> bool:
        return not path.startswith((*NEVER_TESTED, *self.unrelated))


NEVER_TESTED = ("CHANGELOG.md", "LICENSE", ".clang-format", ".ci/lint", "tests/ci/")
MANUAL = ("README.md", "docs/")
# The longest come first, so that the cores finish together.
SUITES = (
    Suite(
        "rehearsal",
        "default",
        (*MANUAL, "results/", *products("gate", "kernels", "report")),
    ),
    # It runs the manual's commands that need Nsight.
    Suite("nsight", "profile", ("scripts/", *products("gate"))),
    # It runs the manual's commands that count instructions.
    Suite("valgrind", "default", ("results/", *products("kernels", "profiler", "traces"))),
    Suite("frameworks", "frameworks", (*MANUAL, "results/", *products("kernels"))),
    Suite(
        "index",
        "default",
        (*MANUAL, "results/", "scripts/", *products("kernels", "profiler", "report", "traces")),
    ),
    Suite(
        "sanitizer",
        "default",
        (*MANUAL, "benchmarks/", "examples/", "results/", "scripts/", "src/", "cpp/benchmarks/"),
    ),
    Suite("browser", "browser", (*MANUAL, "benchmarks/", "cpp/", "examples/", "scripts/")),
)


def fingerprint(suite: Suite, root: Path) -> str | None:
    """Hash the working tree's files that the suite covers. Return None if git cannot list them."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, cwd=root, capture_output=True, check=False)
    if listing.returncode or not listing.stdout:
        return None
    digest = hashlib.sha256()
    for name in sorted({LOCK_FILE, *os.fsdecode(listing.stdout).split("\0")}):
        path = root / name
        if suite.covers(name) and path.is_file():
            digest.update(os.fsencode(name) + b"\0%d" % os.access(path, os.X_OK))
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def run_with_pixi(suite: Suite) -> bool:
    """Run a suite's tests, and print their output in one piece. Return whether they passed."""
    command = ["pixi", "run", "-e", suite.environment, "test", "-q", "-n2", "-m", suite.marker]
    done = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    print(f"-- {' '.join(command)}\n{done.stdout.decode(errors='replace')}", flush=True)
    return done.returncode == 0


def run_suites(
    suites: Sequence[Suite],
    root: Path,
    records: Path,
    run_all: bool,
    run: Callable[[Suite], bool] = run_with_pixi,
) -> bool:
    """Run the suites that are due, and say which and why. Return whether all of them passed."""
    hashes = {suite: fingerprint(suite, root) for suite in suites}

    def record(suite: Suite) -> Path:
        return records / f"{suite.marker}-{hashes[suite]}"

    def why_due(suite: Suite) -> str | None:
        if run_all:
            return "--all was given"
        if not hashes[suite]:
            return "git cannot list the files, so a change cannot be told"
        if record(suite).exists():
            return None
        if any(records.glob(f"{suite.marker}-*")):
            return "what it covers has changed since it passed"
        return "it has no recorded pass, so a change cannot be told"

    def attempt(suite: Suite) -> tuple[bool, float]:
        started = time.monotonic()
        record(suite).unlink(missing_ok=True)  # a failure outweighs an earlier pass
        passed = run(suite)
        if passed and hashes[suite] and hashes[suite] == fingerprint(suite, root):
            records.mkdir(parents=True, exist_ok=True)
            record(suite).touch()
        return passed, time.monotonic() - started

    due = []
    for suite in suites:
        if reason := why_due(suite):
            print(f"{suite.marker}: runs, because {reason}", flush=True)
            due.append(suite)
        else:
            print(f"{suite.marker}: left out, because it passed on these files", flush=True)
    # A suite is often one long test, which would leave the other cores idle.
    with ThreadPoolExecutor(2) as pool:
        outcomes = dict(zip(due, pool.map(attempt, due), strict=True))
    for suite, (passed, seconds) in outcomes.items():
        print(f"{suite.marker}: {'passed' if passed else 'FAILED'} in {seconds:.0f} s")
    return all(passed for passed, _ in outcomes.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also run those that have passed")
    options = parser.parse_args()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return 0 if run_suites(SUITES, ROOT, cache / "cuda-overhead-ci", options.all) else 1


if __name__ == "__main__":
    sys.exit(main())
