"""Measure the time and memory of `compare` at the usual size, ten times that, and past the limits.

python scripts/reader_figures.py
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write(path: Path, cases: int, rounds: int, seconds: float) -> None:
    generator = random.Random(0)

    def runs() -> list[object]:
        values = ([seconds * generator.uniform(1, 1.2) for _ in range(10)] for _ in range(rounds))
        return [{"values": part} for part in values]

    benchmarks = [{"metadata": {"name": f"case.{n}"}, "runs": runs()} for n in range(cases)]
    path.write_text(json.dumps({"version": "1.0", "benchmarks": benchmarks}))


def measure(title: str, *arguments: object) -> None:
    """Print a command's time and peak memory."""
    command = [sys.executable, "-m", "cuda_overhead", *map(str, arguments)]
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, megabytes = time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6
    print(f"{title}: exit {os.waitstatus_to_exitcode(status)}, {seconds:.1f} s, {megabytes:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cpp, python = Path(folder, "cpp.json"), Path(folder, "python.json")
        for cases, rounds in ((130, 20), (1300, 20), (130, 200)):
            write(cpp, cases, rounds, 1e-8)
            write(python, cases, rounds, 1e-7)
            measure(f"{cases} cases of {rounds} rounds", "compare", cpp, python)
        cpp.write_bytes(gzip.compress(b" " * (1 << 20)) * 4096)
        measure("gzip that unpacks to 4 GB", "compare", cpp, python)


if __name__ == "__main__":
    main()
