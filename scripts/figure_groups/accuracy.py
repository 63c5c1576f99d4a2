"""Planted delays and pauses against their truth, and how often the interval holds it."""

from collections import defaultdict
from collections.abc import Sequence

from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.engine import Effort, Member
from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Delay, Setup
from cuda_overhead.bench.selftest.pauses import check_pauses
from cuda_overhead.bench.selftest.trials import Check, assess, real_length, run_trials, tune
from cuda_overhead.stats.estimate import estimate
from cuda_overhead.support.progress import SILENT
from cuda_overhead.support.units import format_ns, format_target
from figure_groups import measured, table

RUNS = 2
KINDS = {"spin": "waits on the clock", "work": "does fixed work"}


def delay_checks() -> dict[str, list[Check]]:
    """Check each planted delay. Its truth is from plain timings over all the runs."""
    member = Member(Launch(), Setup("fast"))
    tuned = [tune(member, kind) for kind in KINDS]
    trials = []
    plain: dict[Delay, list[float]] = defaultdict(list)
    for _ in range(RUNS):
        found, times = run_trials(tuned, member, Effort(), SILENT, with_call=True)
        trials += [trial for trial in found if trial.nominal_ns]
        for delay, values in times.items():
            plain[delay] += values
    checks = defaultdict(list)
    for trial in trials:
        figure = estimate(trial.baseline, trial.delayed, paired=True)
        checks[trial.delay.kind].append(assess(trial, figure, real_length(plain, trial.delay)))
    return checks


def holds_truth(check: Check) -> bool:
    if check.low_ns is None or check.high_ns is None:
        return False
    return check.low_ns <= check.real_ns <= check.high_ns


def row(title: str, checks: Sequence[Check]) -> list[str]:
    truths = sorted(check.real_ns for check in checks)
    truth = " to ".join(dict.fromkeys(map(format_ns, (truths[0], truths[-1]))))
    worst = max(checks, key=lambda check: abs(check.measured_ns / check.real_ns - 1))
    error = f"{worst.measured_ns / worst.real_ns - 1:+.1%} of {format_ns(worst.real_ns)}"
    return [title, truth, error, f"{sum(map(holds_truth, checks))} of {len(checks)}"]


def accuracy() -> str:
    rows = [row(f"a delay that {KINDS[kind]}", own) for kind, own in delay_checks().items()]
    driver = choose_driver("host", Launch())
    for check in check_pauses(driver, Member(Launch(), Setup(driver.build)), SILENT):
        assert check.pause_ns and check.pause_every
        title = f"a pause of {format_target(check.pause_ns)} in {check.pause_every:,} calls"
        rows.append(row(title, [check]))
    titles = ["what was planted", "true cost", "largest error", "intervals that held the truth"]
    return measured("accuracy", table(titles, rows))


FIGURES = {"accuracy": accuracy}
