"""Measure how `relative` and a diff of saved files hold up over an hour.

    python scripts/drift_figures.py FOLDER [--steps 24] [--wait 120]

A step adds two default runs to FOLDER, one with the other core busy, and the figures are of all
that FOLDER holds. A run has the core cases, and a pair of which one makes 15% more calls.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from busy import other_core_busy

from cuda_overhead.bench.model import CORE_CALLS, LANGUAGES, Form, Result, Row
from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.results.read import load
from cuda_overhead.gate.diff.saved import saved_changes
from cuda_overhead.stats.constants import DRIFT
from cuda_overhead.stats.estimate import quiet_cost
from cuda_overhead.stats.relative import Ratios, two_states
from cuda_overhead.stats.series import Series

PLANTED = """
from cuda.bindings import driver
from cuda_overhead import case

def record(bench, count):
    event, stream, call, calls = bench.event(), bench.stream(), driver.cuEventRecord, range(count)
    for _ in bench.loop():
        for _ in calls:
            call(event, stream)

@case(batch=0)
def plain(bench):
    record(bench, 20)

@case(batch=0)
def slower(bench):
    record(bench, 23)
"""
PLAIN, SLOWER = Form("planted.plain"), Form("planted.slower")


def step(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (cases := Path(scratch, "planted.py")).write_text(PLANTED)
        for kind in ("idle", "busy"):
            flags = ["--cases", str(cases), "-b", "core", "-b", "planted", "--driver=host", "-q"]
            flags += ["--output-dir", f"{folder}/{kind}-{time.time():.0f}"]
            with other_core_busy(kind == "busy"):
                subprocess.check_output([sys.executable, "-m", "cuda_overhead", "run", *flags])


def spread(title: str, runs: list[list[float]]) -> None:
    changes = np.abs([np.divide(b, a) - 1 for a, b in combinations(runs, 2)])
    print(f"  {title}, between any two runs: median {np.median(changes):.1%}, ", end="")
    print(f"95th percentile {np.quantile(changes, 0.95):.1%}")


def paired_ratio_interval(cpp: Series, python: Series, unit_ns: float) -> tuple[float, float]:
    """The alternative that was tried: `relative` in nanoseconds, with the usual allowance."""
    own = Ratios(python)
    ends = (np.quantile(own.resampled_costs(0), [0.025, 0.975]) - Ratios(cpp).cost()) * unit_ns
    return ends[0] * (1 - DRIFT), ends[1] * (1 + DRIFT)


def references_of(result: Result) -> list[float]:
    return [
        value for series in result.series.values() for r in series.rounds for value in r.references
    ]


def report_intervals(pairs: list[list[Result]], rows: list[list[Row]]) -> None:
    """The truth is taken to be each case's median over the runs."""
    truth = np.median([[row.overhead_ns or 0 for row in run] for run in rows], axis=0)
    units = [
        quiet_cost(references_of(python), next(iter(python.series.values())).quantile)
        for _, python in pairs
    ]
    ways = {
        "in use": [[(row.low_ns, row.high_ns) for row in run] for run in rows],
        "by paired ratios": [
            [
                paired_ratio_interval(cpp.series[r.form], python.series[r.form], unit * 1e9)
                for r in run
            ]
            for (cpp, python), run, unit in zip(pairs, rows, units, strict=True)
        ],
    }
    for title, intervals in ways.items():
        low, high = np.moveaxis(np.array(intervals, float), -1, 0)
        width, held = (high - low) / truth, np.mean((low <= truth) & (truth <= high))
        print(f"  intervals {title}: width {np.median(width):.0%}, at the 90th percentile ", end="")
        print(f"{np.quantile(width, 0.9):.0%}; {held:.0%} hold the runs' median")


def report_diffs(files: dict[int, Result]) -> None:
    found = alarms = pairs = same = rows = 0
    for started, base in files.items():
        if later := next((time for time in files if time >= started + 600), None):
            head = files[later]
            slower = replace(head.series[SLOWER], source_hash=head.series[PLAIN].source_hash)
            head = replace(head, series=head.series | {PLAIN: slower})
            forms = [PLAIN, *(form for form in base.series if form not in (PLAIN, SLOWER))]
            planted, *others = (row.verdict for row in saved_changes(forms, [base, head], 0.05))
            pairs, found = pairs + 1, found + (planted == "slower")
            alarms += not {"slower", "faster"}.isdisjoint(others)
            same, rows = same + others.count("same"), rows + len(others)
    print(f"  {pairs} diffs of files 10 minutes apart: the planted 15% found in {found}, ", end="")
    print(f"a false alarm in {alarms}; {same} of {rows} other rows are `same`")


def report(folder: Path, kind: str) -> None:
    runs = {int(path.name.split("-")[1]): path for path in sorted(folder.glob(f"{kind}-*"))}
    pairs = [[load(path / f"results-{name}.json") for name in LANGUAGES] for path in runs.values()]
    every = [compare(cpp, python, None).rows for cpp, python in pairs]
    rows = [[row for row in run if row.cpp_ns and row.cpp_ns < 1000] for run in every]
    states = [two_states(list(python.series.values())) for _, python in pairs]
    print(f"{kind}: {len(runs)} runs over {(max(runs) - min(runs)) / 60:.0f} minutes, ", end="")
    print(f"{sum(map(bool, states))} of which met both states")
    spread("relative", [[row.relative or 0 for row in run] for run in rows])
    spread("overhead_ns", [[row.overhead_ns or 0 for row in run] for run in rows])
    core = [[row for row in run if row.id in CORE_CALLS] for run in every]
    paused = [[r.id for r in run if r.pause_ns or r.sustained_ns != r.overhead_ns] for run in core]
    print(f"  runs in which a built-in case is said to pause: {[ids for ids in paused if ids]}")
    report_intervals(pairs, rows)
    report_diffs({started: python for started, (_, python) in zip(runs, pairs, strict=True)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--wait", type=float, default=120, help="seconds between steps")
    parser.add_argument("--quiet", action="store_true", help="print no figures")
    options = parser.parse_args()
    for number in range(options.steps):
        time.sleep(options.wait if number else 0)
        step(options.folder)
    for kind in () if options.quiet else ("idle", "busy"):
        report(options.folder, kind)


if __name__ == "__main__":
    main()
