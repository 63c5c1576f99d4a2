"""Measure the tool itself: a run's time, memory and repeatability, and its match with pyperf's.

    python scripts/run_figures.py [--runs N] [--busy] [--isolated] [--agreement] [--beside PYTHON]

It uses the host driver and the core cases. Run nothing beside it. --isolated adds half an hour,
and --agreement takes three minutes for each of --runs. --beside only times this release and
the one that another interpreter has, in turns.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from busy import other_core_busy

from cuda_overhead.bench.model import LANGUAGES
from cuda_overhead.bench.results.read import load
from cuda_overhead.stats.estimate import series_cost

# One worker lives at a time, so the two peaks added up are an upper bound for both together.
PROGRAM = """
import resource, sys
from cuda_overhead.cli import main
status = main(sys.argv[1:])
peaks = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(sum(peak.ru_maxrss for peak in peaks), file=sys.stderr)
sys.exit(status)
"""


@dataclass(frozen=True)
class Outcome:
    seconds: float
    megabytes: float
    rows: dict[str, dict[str, Any]]


def run(folder: Path, cases: str, *flags: str) -> Outcome:
    command = ["run", "--driver", "host", "-b", cases, "-q", "--format", "json", *flags]
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *command, "--output-dir", str(folder)],
        capture_output=True,
        text=True,
    )
    seconds = time.monotonic() - started
    if done.returncode:
        sys.exit(done.stderr)
    rows = {row["id"]: row for row in json.loads(done.stdout)["cases"]}
    return Outcome(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, rows)


def report_repeatability(runs: list[Outcome]) -> None:
    pooled = []
    for first, second in itertools.pairwise(runs):
        changes = [
            abs(second.rows[name]["overhead_ns"] / row["overhead_ns"] - 1)
            for name, row in first.rows.items()
            if row["cpp_ns"] is not None and row["cpp_ns"] < 1000
        ]
        pooled += changes
        print(f"  one pair of runs: {np.median(changes):.1%}, {np.quantile(changes, 0.95):.1%}")
    print(
        f"change in overhead between default runs: median {np.median(pooled):.1%}, "
        f"95th percentile {np.quantile(pooled, 0.95):.1%}"
    )


def report_agreement(root: Path, turns: int) -> None:
    """A shared machine's speed changes for minutes at a time, so the two ways take turns."""
    quiet: dict[str, dict[str, list[float]]] = {side: defaultdict(list) for side in LANGUAGES}
    stock: dict[str, dict[str, list[float]]] = {side: defaultdict(list) for side in LANGUAGES}
    for _ in range(turns):
        for found, flags in ((quiet, ()), (stock, ("--isolated", "-p", "1", "-n", "3"))):
            run(root, "core", *flags)
            for side in LANGUAGES:
                for form, series in load(root / f"results-{side}.json").series.items():
                    found[side][str(form)] += (
                        series.nanoseconds()[0] if flags else [series_cost(series)]
                    )
    for side in LANGUAGES:
        costs = {name: (min(quiet[side][name]), min(stock[side][name])) for name in quiet[side]}
        gaps = {name: abs(ours / theirs - 1) for name, (ours, theirs) in costs.items()}
        apart = [name for name, gap in gaps.items() if gap > 0.1]
        print(
            f"{side}: least quiet cost against the best value of --isolated: median "
            f"{np.median(list(gaps.values())):.1%}, largest {max(gaps.values()):.1%}, "
            f"{len(gaps) - len(apart)} of {len(gaps)} within 10%"
        )
        for name in apart:
            print(f"  {name}: {costs[name][0]:.2f} against {costs[name][1]:.2f} ns")


def report_beside(root: Path, other: str, turns: int) -> None:
    run_all = ["run", "--driver=host", "-q", "--output-dir", str(root)]
    commands = {"--help": ["--help"], "core cases": [*run_all, "-b", "core"], "all cases": run_all}
    for title, arguments in commands.items():
        seconds = defaultdict(list)
        for python in [other, sys.executable] * (20 if title == "--help" else turns):
            started = time.monotonic()
            subprocess.check_output([python, "-m", "cuda_overhead", *arguments])
            seconds[python].append(time.monotonic() - started)
        theirs, ours = (np.median(own) for own in seconds.values())
        print(f"{title}: {ours:.3g} s beside {theirs:.3g} s, or {ours / theirs:.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=4, help="default runs (default: 4)")
    parser.add_argument("--isolated", action="store_true", help="also time a stock pyperf.Runner")
    parser.add_argument("--agreement", action="store_true", help="only compare with its values")
    parser.add_argument("--busy", action="store_true", help="keep another core busy")
    parser.add_argument("--beside", metavar="PYTHON", help="an interpreter with another release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, other_core_busy(options.busy):
        root = Path(scratch)
        if options.beside:
            report_beside(root, options.beside, options.runs)
            return
        if options.agreement:
            report_agreement(root, options.runs)
            return
        started = time.monotonic()
        subprocess.check_output([sys.executable, "-m", "cuda_overhead", "--help"])
        print(f"--help: {time.monotonic() - started:.2f} s")
        for preset in ("--debug-single-value", "--fast"):
            print(f"{preset}: {run(root, 'core', preset).seconds:.1f} s", flush=True)
        runs = [run(root, "core") for _ in range(max(2, options.runs))]
        print(f"default run: {', '.join(f'{outcome.seconds:.1f}' for outcome in runs)} s")
        print(f"peak memory: {max(outcome.megabytes for outcome in runs):.0f} MB")
        report_repeatability(runs)
        if options.isolated:
            seconds = run(root, "core", "--isolated").seconds
            print(f"--isolated: {seconds:.0f} s, {seconds / runs[-1].seconds:.0f} times as long")


if __name__ == "__main__":
    main()
