"""Measure how often the 95% interval holds the truth, with each allowance for drift.

    python scripts/interval_figures.py [--minutes 10] [--busy]

It repeats short runs of planted delays, each after a call of the bindings, under the host driver.
The truth is each delay's length by plain timing, outside the harness, over the whole time. Run
nothing beside it.
"""

import argparse
import pickle
import time
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from busy import other_core_busy

from cuda_overhead.bench.engine.pool import Member
from cuda_overhead.bench.engine.schedule import Effort
from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Delay, Setup
from cuda_overhead.bench.selftest.trials import Trial, real_length, run_trials, tune
from cuda_overhead.stats import estimate as statistics
from cuda_overhead.stats.constants import LEAST_NS
from cuda_overhead.stats.series import Round
from cuda_overhead.support.progress import SILENT

SHARES = (0, 0.02, 0.04, 0.06, 0.08, 0.12)


def collect(minutes: float) -> tuple[list[list[Trial]], dict[Delay, float]]:
    member = Member(Launch(), Setup("fast"))
    tuned = [tune(member, kind) for kind in ("spin", "work")]
    runs = []
    plain: dict[Delay, list[float]] = defaultdict(list)
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        trials, times = run_trials(tuned, member, Effort(), SILENT, with_call=True)
        runs.append([trial for trial in trials if trial.nominal_ns])
        for delay, values in times.items():
            plain[delay] += values
    return runs, {delay: real_length(plain, delay) for delay in plain}


def report(
    title: str, pairs: list[tuple[Trial, Trial]], truth: dict[Delay, float], rounds: int = 20
) -> None:
    """Each pair holds the trials that the baseline and the delayed arm are taken from."""
    paired = pairs[0][0] is pairs[0][1]
    held = defaultdict(list)
    for first, second in pairs:
        # --fast has 8 rounds of 5 values.
        values = 10 if rounds == 20 else 5
        arms = [
            replace(own, rounds=tuple(Round(r.values[:values]) for r in own.rounds[:rounds]))
            for own in (first.baseline, second.delayed)
        ]
        real, kind = truth[first.delay], first.delay.kind
        found = statistics.estimate(arms[0], arms[1], paired)
        assert found.interval
        held[kind, "in use"].append(found.interval[0] <= real <= found.interval[1])
        in_use = statistics.drift_ns(found.baseline_ns, found.arm_ns, paired)
        low, high = found.interval[0] + in_use, found.interval[1] - in_use
        scale = abs(found.overhead_ns) if paired else found.baseline_ns + found.arm_ns
        for share in SHARES:
            drift = max(share * scale, LEAST_NS if share else 0)
            held[kind, f"{share:.0%}"].append(low - drift <= real <= high + drift)
    for kind in ("spin", "work"):
        cells = [f"{key[1]}: {np.mean(hits):.1%}" for key, hits in held.items() if key[0] == kind]
        print(f"{title}, {kind}, {len(held[kind, 'in use'])} intervals | {' | '.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--busy", action="store_true", help="keep another core busy")
    parser.add_argument("--keep", help="pickle the raw timings to this file")
    options = parser.parse_args()
    with other_core_busy(options.busy):
        runs, truth = collect(options.minutes)
    if options.keep:
        Path(options.keep).write_bytes(pickle.dumps((runs, truth)))
    same = [(trial, trial) for run in runs for trial in run]
    report("default", same, truth)
    report("--fast", same, truth, rounds=8)
    apart = [pair for a, b in pairwise(runs) for pair in zip(a, b, strict=True)]
    report("separate runs", apart, truth)


if __name__ == "__main__":
    main()
