"""Planting delays of known length, and seeing whether the harness finds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from cuda_overhead.bench.engine import Effort, Group, Member, Schedule, Timer, WorkerPool, Workers
from cuda_overhead.bench.model import LANGUAGES, ArmId, Form, Language
from cuda_overhead.bench.protocol import Delay, DelayCase, TimePlainly
from cuda_overhead.stats.estimate import Estimate, estimate
from cuda_overhead.stats.series import Series
from cuda_overhead.stats.verdict import DEFAULT_TARGET_NS, judge
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.progress import Progress

NOMINAL_NS = (50, 300, 900, 1100)
BATCHES = (0, 32)
TOLERANCE = 0.05
LEAST_TOLERANCE_NS = 10.0


@dataclass(frozen=True)
class Trial:
    """One planted delay beside the same loop with a delay of nothing."""

    language: Language
    batch: int
    nominal_ns: int
    delay: Delay
    baseline: Series
    delayed: Series


@dataclass(frozen=True)
class Check:
    """How well one delay or pause was found. Its fields are the keys of the JSON output."""

    side: Language
    batch: int | None
    nominal_ns: int
    real_ns: float
    measured_ns: float
    low_ns: float | None
    high_ns: float | None
    verdict: str
    passed: bool
    reason: str | None
    pause_ns: int | None = None  # if the delay is planted as a pause, once in so many iterations
    pause_every: int | None = None


def real_length(times: Mapping[Delay, Sequence[float]], delay: Delay) -> float:
    """The median of the fastest fifth of the plain timings, less that for a delay of nothing."""
    own, nothing = (sorted(times[key]) for key in (delay, Delay(delay.kind, 0)))
    return own[len(own) // 10] - nothing[len(nothing) // 10]


def tune(member: Member, kind: str) -> dict[int, Delay]:
    """Choose the setting whose real length is nearest to each nominal one."""

    def work(workers: Workers) -> dict[int, Delay]:
        def lengths(settings: Sequence[int]) -> dict[Delay, float]:
            delays = [Delay(kind, setting) for setting in (0, *settings)]
            times = workers[""].request(TimePlainly(delays))
            return {delay: real_length(times, delay) for delay in delays[1:]}

        scale = 1 if kind == "spin" else 2000 / lengths([2000])[Delay(kind, 2000)]
        chosen = {0: Delay(kind, 0)}
        for nominal in NOMINAL_NS:
            found = lengths([max(1, round((nominal + step) * scale)) for step in range(-40, 41, 5)])
            chosen[nominal] = min(found, key=lambda delay: abs(found[delay] - nominal))
        return chosen

    return WorkerPool({"": member}).run(work)


def run_trials(
    tuned: Sequence[Mapping[int, Delay]],
    member: Member,
    effort: Effort,
    progress: Progress,
    with_call: bool = False,
) -> tuple[list[Trial], dict[Delay, list[float]]]:
    """Time the delays with the harness, and plainly at the end of each round."""
    cases: dict[Form, DelayCase] = {}
    groups = []
    for delays, batch in product(tuned, BATCHES):
        named = [(None, delays[0]), *delays.items()]
        own = {_form(d, nominal, batch): DelayCase(d, batch, with_call) for nominal, d in named}
        groups += [Group(tuple(ArmId(*form, language) for form in own)) for language in LANGUAGES]
        cases |= own
    plain: dict[Delay, list[float]] = {delay: [] for delays in tuned for delay in delays.values()}

    def after_round(workers: Workers) -> None:
        for delay, times in workers[""].request(TimePlainly(list(plain))).items():
            plain[delay] += times

    member = Member(member.launch, replace(member.setup, delays=cases))
    timer = Timer(WorkerPool({"": member}), Schedule(groups, effort), after_round)
    timer.calibrate()
    timer.run(progress)
    for failure in member.lost.values():
        raise MeasurementError(f"the selftest failed: {failure}. Run `cuda-overhead doctor`.")
    series = timer.series()
    trials = []
    for delays, language, batch in product(tuned, reversed(LANGUAGES), BATCHES):
        for nominal, delay in delays.items():
            baseline = series[ArmId(*_form(delay, None, batch), language)]
            delayed = series[ArmId(*_form(delay, nominal, batch), language)]
            trials.append(Trial(language, batch, nominal, delay, baseline, delayed))
    return trials, plain


def _form(delay: Delay, nominal: int | None, batch: int) -> Form:
    return Form(f"selftest.{delay.kind}_{'baseline' if nominal is None else nominal}_{batch}")


def assess(trial: Trial, found: Estimate, real_ns: float) -> Check:
    """Check a trial's figure and its verdict against the delay's real length."""
    verdict = judge(found, 1, DEFAULT_TARGET_NS).name
    expected = "within" if real_ns < DEFAULT_TARGET_NS else "over"
    error = found.overhead_ns - real_ns
    allowed = max(TOLERANCE * real_ns, LEAST_TOLERANCE_NS)
    reason = None
    if abs(error) > allowed:
        reason = f"it is off by {error:+.1f} ns, and {allowed:.1f} ns is allowed"
    elif verdict != expected:
        reason = f"the verdict should be {expected}"
    low, high = found.interval or (None, None)
    return Check(
        side=trial.language,
        batch=trial.batch or None,
        nominal_ns=trial.nominal_ns,
        real_ns=real_ns,
        measured_ns=found.overhead_ns,
        low_ns=low,
        high_ns=high,
        verdict=verdict,
        passed=reason is None,
        reason=reason,
    )


def selftest(member: Member, progress: Progress) -> list[Check]:
    trials, plain = run_trials([tune(member, "spin")], member, Effort(), progress)
    return [
        assess(t, estimate(t.baseline, t.delayed, paired=True), real_length(plain, t.delay))
        for t in trials
    ]
