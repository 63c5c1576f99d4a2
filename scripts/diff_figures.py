"""Measure `diff`: its time, its false alarms, and how often it finds a planted slowdown.

    python scripts/diff_figures.py [--runs 20] [--busy] [--metric instructions] [--release 13.5.1]

Both sides are one release, installed twice. Any verdict but `same` on a core case is a false alarm
or undecided. One more case makes 10% more calls in HEAD, or 2% for instructions.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from busy import other_core_busy

from cuda_overhead.bench.model import Launch
from cuda_overhead.gate.environments.specs import environment_for

PLANTED = """
import sys
from cuda.bindings import driver
from cuda_overhead import case

@case(batch=0)
def slowdown(bench):
    event, stream, record = bench.event(), bench.stream(), driver.cuEventRecord
    calls = range(50 + {extra} * sys.prefix.endswith("head"))
    for _ in bench.loop():
        for _ in calls:
            record(event, stream)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--busy", action="store_true", help="keep another core busy")
    parser.add_argument("--metric", choices=("time", "instructions"), default="time")
    parser.add_argument("--release", default="13.5.1")
    options = parser.parse_args()
    by_time = options.metric == "time"
    installed = Path(environment_for(options.release, Launch(), print).launch.command[0]).parents[1]
    runs, seconds = [], []
    with tempfile.TemporaryDirectory() as scratch, other_core_busy(options.busy):
        sides = [
            shutil.copytree(installed, Path(scratch, n), symlinks=True) for n in ("base", "head")
        ]
        (cases := Path(scratch, "planted.py")).write_text(PLANTED.format(extra=5 if by_time else 1))
        flags = ["--metric", options.metric, "--cases", str(cases), "-b", "planted", "-q"]
        flags += ["-b", "core"] if by_time else ["-b", "event_record", "--threshold", "1%"]
        command = [sys.executable, "-m", "cuda_overhead", "diff", "--driver=host", "--format=json"]
        for _ in range(options.runs):
            started = time.monotonic()
            output = subprocess.check_output(
                [*command, *(str(s / "bin/python") for s in sides), *flags]
            )
            seconds.append(time.monotonic() - started)
            runs.append({row["id"]: row for row in json.loads(output)["cases"]})
            unusual = {
                name: row["verdict"] for name, row in runs[-1].items() if row["verdict"] != "same"
            }
            print(f"{seconds[-1]:.0f} s: {unusual}", flush=True)
    planted = [run.pop("planted.slowdown") for run in runs]
    alarms = sum(
        any(row["verdict"] in ("slower", "faster") for row in run.values()) for run in runs
    )
    undecided = sum(row["verdict"] == "inconclusive" for run in runs for row in run.values())
    changes = [row["change"] for row in planted]
    print(f"time: {min(seconds):.0f} to {max(seconds):.0f} s")
    print(f"runs with a false alarm: {alarms} of {len(runs)}; undecided rows in all: {undecided}")
    found = sum(row["verdict"] == "slower" for row in planted)
    print(f"planted slowdown found: {found} of {len(runs)}")
    print(f"measured as {min(changes):+.2%} to {max(changes):+.2%}")
    figures = [[run[name][side] for run in runs for side in ("base", "head")] for name in runs[0]]
    print(f"largest spread of a case's figure: {max(max(f) / min(f) - 1 for f in figures):.2%}")


if __name__ == "__main__":
    main()
