"""A diff by time: rounds for every case, then further ones for the undecided."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from cuda_overhead.bench.engine import Effort, Group, StopRule
from cuda_overhead.bench.model import ROLES, ArmId, CaseInfo, Form, Language
from cuda_overhead.gate.diff.change import Evidence, build_change, describe_pauses
from cuda_overhead.gate.diff.pair import Metric, Pair, StopCriteria
from cuda_overhead.stats.constants import LEAST_NS
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.stats.interval import median_interval
from cuda_overhead.stats.pauses import Pauses, Search, find_pauses, stall_share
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
    """Whether Python beats its twin in every round, as when it caches a call. Noise never does."""
    return all(statistics.median(values) <= 0 for values in _compared(times, role, True))


def _round_change(base: Sequence[float], head: Sequence[float]) -> float:
    """The median change between the n-th slices of BASE and HEAD, which ran next to each other.

    Noise can take a time less its twin's below zero. The change then keeps its sign, and is large.
    """
    return statistics.median((h - b) / max(b, LEAST_NS) for b, h in zip(base, head, strict=True))


def _sustained_change(quiet_ns: float, change: float, base_ns: float, head_ns: float) -> float:
    """A change with pauses in, from BASE's quiet cost, the change in it, and the two excesses."""
    return (quiet_ns * (1 + change) + head_ns) / (quiet_ns + base_ns) - 1


def weigh(
    times: Times,
    shared_twin: bool,
    together: float,
    pauses: Sequence[Pauses] = (Pauses(), Pauses()),
) -> Evidence:
    """Find the median change of the rounds. `together` intervals share the error rate.

    Two separate summaries of BASE and HEAD could come from different states of the machine. So
    HEAD's time is BASE's with the change applied.
    """
    less_twin = shared_twin and not any(_does_less_than_twin(times, role) for role in ROLES)
    base_slices, head_slices = (_compared(times, role, less_twin) for role in ROLES)
    changes = list(map(_round_change, base_slices, head_slices))
    twin_ns = series_cost(times["base", "cpp"]) if less_twin else 0
    old, new = pauses
    if old.recur or new.recur:
        quiet_ns = max(series_cost(times["base", "python"]) - twin_ns, LEAST_NS)
        base_ns = quiet_ns + old.excess_ns
        for index, round_ in enumerate(times["base", "python"].rounds):
            excesses = (own.by_round.get(round_.number, own.excess_ns) for own in pauses)
            changes[index] = _sustained_change(quiet_ns, changes[index], *excesses)
    else:
        base_ns = max(statistics.median(map(statistics.median, base_slices)), LEAST_NS)

    change = statistics.median(changes)
    interval = median_interval(changes, together)
    if not interval:
        why = "there are too few rounds for an interval. Raise --budget"
    elif twin_ns > base_ns:
        why = "most of the time is the twin's, whose noise hides a change. Raise --threshold"
    else:
        why = "the interval spans the threshold. Raise --budget or --threshold"
    found = Evidence(base_ns, base_ns * (1 + change), change, interval, why)
    return replace(
        found, rounds=len(changes), less_twin=less_twin, pauses=describe_pauses(old, new)
    )


def _groups(pair: Pair, case: CaseInfo, loops: Mapping[ArmId, int]) -> list[Group]:
    """Group a case's arms for the schedule.

    A twin that takes a tenth of Python's time, as on a GPU, gets a slice for each of Python's, so
    that both meet one state of the machine.
    """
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
    """Time every case in BASE and HEAD, until it is decided or the time is spent."""
    timer = pair.calibrated(Effort(criteria.rounds, values=6, slow_values=1), watching=True)
    groups = [group for case in pair.comparable() for group in _groups(pair, case, timer.loops)]
    timer.schedule = replace(timer.schedule, groups=groups)
    found: dict[Form, tuple[Evidence, Times]] = {}

    def undecided(share: float) -> list[Form]:
        timer.search_for_pauses(progress)
        series = timer.series()
        cases = pair.comparable()
        stalls = stall_share(series.values())
        together = len(cases) / share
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
