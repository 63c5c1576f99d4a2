"""A diff by time: rounds for every case, then further ones for the undecided."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from cuda_overhead.bench.engine import Effort, Group, StopRule
from cuda_overhead.bench.model import ROLES, ArmId, CaseInfo, Form, Language
from cuda_overhead.gate.diff.change import Evidence, build_change, median_interval, round_change
from cuda_overhead.gate.diff.pair import Metric, Pair, StopCriteria
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.stats.pauses import (
    Pauses,
    Search,
    find_pauses,
    noting_pauses,
    stall_share,
    sustained_change,
)
from cuda_overhead.stats.series import Series
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.units import format_ns

Times = Mapping[tuple[str, Language], Series]  # by role and by language


def _compared(times: Times, role: str, less_twin: bool) -> list[list[float]]:
    """Python's slices, each less its own worker's twin. A light twin has one slice a round."""
    own = times[role, "python"].nanoseconds()
    twins = times[role, "cpp"].nanoseconds() if less_twin else [[0.0]] * len(own)
    return [
        [python - twin for python, twin in zip(values, itertools.cycle(others))]
        for values, others in zip(own, twins, strict=True)
    ]


def _does_less_than_twin(times: Times, role: str) -> bool:
    """As when it caches a call. Noise alone does not keep it below its twin in every round."""
    return all(statistics.median(values) <= 0 for values in _compared(times, role, True))


def weigh(
    times: Times, shared_twin: bool, cases: float, pauses: Sequence[Pauses] = (Pauses(), Pauses())
) -> Evidence:
    """`cases` is the number of intervals that must hold together."""
    less_twin = shared_twin and not any(_does_less_than_twin(times, role) for role in ROLES)
    changes = list(map(round_change, *(_compared(times, role, less_twin) for role in ROLES)))
    twins = [series_cost(times[role, "cpp"]) if less_twin else 0 for role in ROLES]
    base, head = (series_cost(times[r, "python"]) - t for r, t in zip(ROLES, twins, strict=True))
    if any(own.recur for own in pauses):
        old, new = (own.by_round or [0] * len(changes) for own in pauses)
        changes = list(map(partial(sustained_change, base), changes, old, new))
    if not (interval := median_interval(changes, cases)):
        why = "there are too few rounds for an interval. Raise --budget"
    elif twins[0] > base:
        why = "most of the time is the twin's, whose noise hides a change. Raise --threshold"
    else:
        why = "the interval spans the threshold. Raise --budget or --threshold"
    found = Evidence(base, head, statistics.median(changes), interval, why, len(changes), less_twin)
    return noting_pauses(found, *pauses)


def _groups(pair: Pair, case: CaseInfo, loops: Mapping[ArmId, int]) -> list[Group]:
    """A twin that takes a tenth of Python's time, as on a GPU, gets a slice for each of Python's,
    so that both meet one state of the machine."""
    heavy = pair.shares_twin(case) and any(
        loops[case.arm("cpp", role)] <= 10 * loops[case.arm("python", role)] for role in ROLES
    )
    if heavy or not case.twin:
        return [Group(tuple(map(case.arm, case.languages)), case.slow)]
    return [Group((case.arm(),), case.slow), Group((case.arm("cpp"),), case.slow, seldom=True)]


def time_both(
    pair: Pair,
    criteria: StopCriteria,
    progress: Progress,
    clock: Callable[[], float] = time.monotonic,
) -> dict[Form, tuple[Evidence, Times]]:
    timer = pair.calibrated(Effort(criteria.rounds, values=6, slow_values=1), watching=True)
    groups = [group for case in pair.comparable() for group in _groups(pair, case, timer.loops)]
    timer.schedule = replace(timer.schedule, groups=groups)
    found: dict[Form, tuple[Evidence, Times]] = {}

    def undecided(share: float) -> list[Form]:
        series, cases = timer.series(), pair.comparable()
        stalls, together = stall_share(series.values()), len(cases) / share
        for case in (case for case in cases if case.arm("python", "base") in timer.finished[-1]):
            arms = {key: case.arm(*key[::-1]) for key in product(ROLES, case.languages)}
            times = {key: series[arm] for key, arm in arms.items()}
            pauses = find_pauses(*(Search(times[r, "python"], stalls) for r in ROLES))
            found[case.form] = weigh(times, pair.shares_twin(case), together, pauses), times
        rows = {c.form: build_change(c.form, found[c.form][0], criteria.threshold) for c in cases}
        return [form for form, row in rows.items() if row.verdict == "inconclusive"]

    if groups:
        timer.run(progress, StopRule(undecided, criteria.budget_seconds, clock))
    return {case.form: found[case.form] for case in pair.comparable()}


def _measure(pair: Pair, criteria: StopCriteria, progress: Progress) -> dict[Form, Evidence]:
    return {form: evidence for form, (evidence, _) in time_both(pair, criteria, progress).items()}


METRIC = Metric("time", "ns", "Times", format_ns, _measure)
