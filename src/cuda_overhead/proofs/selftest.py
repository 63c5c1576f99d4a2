"""Planting delays of known length, and seeing whether the harness finds them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import NamedTuple

from cuda_overhead.analysis.comparison import DEFAULT_TARGET_NS
from cuda_overhead.analysis.estimate import Estimate, Rounds, estimate
from cuda_overhead.analysis.verdict import judge
from cuda_overhead.errors import MeasurementError
from cuda_overhead.measure.rounds import Progress, Requester, Sampler, Spawn
from cuda_overhead.measure.schedule import Effort, Group
from cuda_overhead.protocol import SIDES, Arm, Setup, Side

NOMINAL_NS = (50, 300, 900, 1100)
BATCHES = (0, 32)
TOLERANCE, LEAST_TOLERANCE_NS = 0.05, 10.0

_WORKER = "cuda_overhead.worker.delays"


class Delay(NamedTuple):
    kind: str  # spin waits on the clock; work runs a fixed number of instructions
    setting: int


@dataclass(frozen=True)
class Trial:
    """One planted delay beside the same loop with a delay of nothing."""

    side: Side
    batch: int
    nominal_ns: int
    delay: Delay
    baseline: Rounds
    delayed: Rounds


@dataclass(frozen=True)
class Check:
    """Its fields are the keys of the JSON output."""

    side: Side
    batch: int | None
    nominal_ns: int
    real_ns: float
    measured_ns: float
    low_ns: float | None
    high_ns: float | None
    verdict: str
    passed: bool
    reason: str | None


def _time_plainly(worker: Requester, delays: Sequence[Delay], blocks: int) -> list[list[float]]:
    function = f"{_WORKER}:time_plainly"
    return list(worker.request("call", function=function, delays=delays, blocks=blocks))


def real_length(times: Mapping[Delay, Sequence[float]], delay: Delay) -> float:
    """The median of the fastest fifth of the plain timings, less that for a delay of nothing."""
    own, nothing = (sorted(times[key]) for key in (delay, Delay(delay.kind, 0)))
    return own[len(own) // 10] - nothing[len(nothing) // 10]


def tune(setup: Setup, spawn: Spawn, kind: str) -> dict[int, Delay]:
    """Choose the setting whose real length is nearest to each nominal one."""
    with spawn() as worker:
        worker.request("open", setup=asdict(setup))

        def lengths(settings: Sequence[int]) -> dict[Delay, float]:
            delays = [Delay(kind, setting) for setting in (0, *settings)]
            times = dict(zip(delays, _time_plainly(worker, delays, 10), strict=True))
            return {delay: real_length(times, delay) for delay in delays[1:]}

        scale = 1 if kind == "spin" else 2000 / lengths([2000])[Delay(kind, 2000)]
        chosen = {0: Delay(kind, 0)}
        for nominal in NOMINAL_NS:
            found = lengths([max(1, round((nominal + step) * scale)) for step in range(-40, 41, 5)])
            chosen[nominal] = min(found, key=lambda delay: abs(found[delay] - nominal))
        worker.request("close")
    return chosen


def run_trials(
    tuned: Sequence[Mapping[int, Delay]],
    setup: Setup,
    spawn: Spawn,
    effort: Effort,
    progress: Progress,
    with_call: bool = False,
) -> tuple[list[Trial], dict[Delay, list[float]]]:
    """Time the delays with the harness, and plainly at the end of each round."""
    cases: dict[str, list[object]] = {}
    groups = []
    for delays, batch in product(tuned, BATCHES):
        named = [(None, delays[0]), *delays.items()]
        own = {_name(d.kind, nominal, batch): [*d, batch, with_call] for nominal, d in named}
        groups += [Group(tuple(Arm(name, side) for name in own)) for side in SIDES]
        cases |= own
    distinct = list(dict.fromkeys(delay for delays in tuned for delay in delays.values()))
    plain: dict[Delay, list[float]] = defaultdict(list)

    def after_round(worker: Requester) -> None:
        for delay, times in zip(distinct, _time_plainly(worker, distinct, 10), strict=True):
            plain[delay] += times

    sampler = Sampler(groups, replace(setup, generated={_WORKER: cases}), effort, spawn)
    sampler.prepare()
    sampler.run_rounds(progress, after_round)
    if sampler.lost:
        failure = next(iter(sampler.lost.values()))
        raise MeasurementError(f"the selftest failed: {failure}. Run `cuda-overhead doctor`.")
    rounds = sampler.nanoseconds()
    trials = [
        Trial(side, batch, nominal, delay, *(rounds[Arm(name, side)] for name in names))
        for delays, side, batch in product(tuned, reversed(SIDES), BATCHES)
        for nominal, delay in delays.items()
        for names in [[_name(delay.kind, key, batch) for key in (None, nominal)]]
    ]
    return trials, plain


def _name(kind: str, nominal: int | None, batch: int) -> str:
    return f"selftest.{kind}_{'baseline' if nominal is None else nominal}_{batch}"


def assess(trial: Trial, found: Estimate, real_ns: float) -> Check:
    verdict = judge(found, 1, DEFAULT_TARGET_NS).name
    expected = "within" if real_ns < DEFAULT_TARGET_NS else "over"
    error, allowed = found.overhead_ns - real_ns, max(TOLERANCE * real_ns, LEAST_TOLERANCE_NS)
    reason = None
    if abs(error) > allowed:
        reason = f"it is off by {error:+.1f} ns, and {allowed:.1f} ns is allowed"
    elif verdict != expected:
        reason = f"the verdict should be {expected}"
    low, high = found.interval or (None, None)
    return Check(
        trial.side, trial.batch or None, trial.nominal_ns, real_ns, found.overhead_ns, low, high,
        verdict, reason is None, reason,
    )  # fmt: skip


def selftest(setup: Setup, spawn: Spawn, progress: Progress) -> list[Check]:
    trials, plain = run_trials([tune(setup, spawn, "spin")], setup, spawn, Effort(), progress)
    return [
        assess(t, estimate(t.baseline, t.delayed, paired=True), real_length(plain, t.delay))
        for t in trials
    ]
