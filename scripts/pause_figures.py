"""Measure how well `run` counts recurring costs, and how often it sees some that are not there.

    python scripts/pause_figures.py [--runs 3] [--steady-runs 20] [--busy] [-- --fast]

Each pause is planted in the bindings' cuEventRecord, under a built-in case. Its true mean is the
overhead of the same wrapper with no pause, plus the pause's share. That of the launcher with
reference cycles is from a plain loop outside the harness, in turns with a loop of the reference.
The ratio of their means in the fast state is multiplied by the run's quiet reference.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from busy import other_core_busy

from cuda_overhead.bench.results.read import load
from cuda_overhead.stats.constants import SAME_STATE
from cuda_overhead.stats.estimate import quiet_cost

PAUSES = (0.3, 300), (2, 5_000), (100, 20_000), (200, 250_000)  # milliseconds, in so many calls
PLANTED = """
import time
from cuda.bindings import driver
from cuda_overhead import case

def pausing(record, pause_ns, every):
    left = every
    def wrapper(event, stream):
        nonlocal left
        left -= 1
        if not left:
            left, end = every, time.perf_counter_ns() + pause_ns
            while time.perf_counter_ns() < end:
                pass
        return record(event, stream)
    return wrapper

NEVER_PAUSING = pausing(driver.cuEventRecord, 0, 10**9)
driver.cuEventRecord = pausing(driver.cuEventRecord, {pause_ns}, {every})

@case(twin="event.event_record")
def steady(bench):
    event, stream, record = bench.event(), bench.stream(), NEVER_PAUSING
    for _ in bench.loop():
        status = record(event, stream)
    return status
"""
CYCLES = """
from cuda.bindings import driver
from cuda_overhead import case

class Launch:
    def __init__(self, event, stream):
        self.arguments = [event, stream]
        self.callbacks = {"done": self.run}  # a bound method closes the cycle

    def run(self):
        return driver.cuEventRecord(*self.arguments)

def launch_many(steps, event, stream):
    for _ in steps:
        status = Launch(event, stream).run()
    return status

@case(twin="event.event_record")
def launcher(bench):
    return launch_many(bench.loop(), bench.event(), bench.stream())
"""
PLAINLY = """
import ctypes, runpy, sys, time
from cuda_overhead.bench.model import REFERENCE
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.worker.session import Session
bench = Session(Setup("fast")).bench(REFERENCE)
launch_many, call = runpy.run_path(sys.argv[1])["launch_many"], ctypes.CDLL(None).abs
def main(event, stream, clock=time.perf_counter_ns, call=call):
    times = []
    for _ in range(10_000):
        started = clock()
        launch_many(range(300), event, stream)
        between = clock()
        for _ in range(300):
            call(1)
        times += between - started, clock() - between
    print(*times)
main(bench.event(), bench.stream())
"""


def run(folder: str, *flags: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "cuda_overhead", "run", "--driver=host", "-q", "--format=json"]
    command += ["--output-dir", folder, *map(str, flags)]
    output = subprocess.check_output(command, stderr=subprocess.DEVNULL)
    return {row["id"]: row for row in json.loads(output)["cases"]}


def quiet_reference_ns(path: Path) -> float:
    every = list(load(path).series.values())
    references = [value for series in every for r in series.rounds for value in r.references]
    return quiet_cost(references, every[0].quantile) * 1e9


def plain_ratio(cycles: Path) -> float:
    """Only turns between two quiet references count: a slow state slows the two unequally."""
    times = subprocess.check_output([sys.executable, "-c", PLAINLY, cycles]).split()
    launching, calling = np.array(times, float).reshape(-1, 2).T
    fast = np.maximum(calling[:-1], calling[1:]) < SAME_STATE * np.quantile(calling, 0.01)
    return float(launching[1:][fast].mean() / calling[1:][fast].mean())


def report(name: str, row: dict[str, Any], mean: float) -> None:
    quiet, found = row["overhead_ns"], row["sustained_ns"]
    figures = f"true {mean:.0f} ns, quiet {quiet:.0f}, sustained {found:.0f}"
    print(f"{name}: {figures} ({found / mean - 1:+.0%}), {row['verdict']}", flush=True)


def plant(scratch: str, pause_ms: float, every: int, flags: list[str]) -> None:
    pause_ns, planted = round(pause_ms * 1e6), Path(scratch, "planted.py")
    planted.write_text(PLANTED.format(pause_ns=pause_ns, every=every))
    rows = run(scratch, "--cases", planted, "-b", "event.event_record", "-b", "steady", *flags)
    mean = rows["planted.steady"]["overhead_ns"] + pause_ns / every
    report(f"{pause_ms} ms in {every:,}", rows["event.event_record"], mean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="of the planted pauses")
    parser.add_argument("--steady-runs", type=int, default=20, help="of all the built-in cases")
    parser.add_argument("--busy", action="store_true", help="keep another core busy")
    parser.add_argument("flags", nargs="*", help="for each run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, other_core_busy(options.busy):
        (cycles := Path(scratch, "cycles.py")).write_text(CYCLES)
        for _ in range(options.runs):
            for pause_ms, every in PAUSES:
                plant(scratch, pause_ms, every, options.flags)
            plain = plain_ratio(cycles)
            row = run(scratch, "--cases", cycles, *options.flags)["cycles.launcher"]
            plain *= quiet_reference_ns(Path(scratch, "results-python.json"))
            report("reference cycles", row, plain)
        for _ in range(options.steady_runs):
            paused = [
                name
                for name, row in run(scratch, *options.flags).items()
                if row["pause_ns"] or row["sustained_ns"] not in (None, row["overhead_ns"])
            ]
            print(f"built-in cases said to pause: {paused or 'none'}", flush=True)


if __name__ == "__main__":
    main()
