"""A diff by time: rounds for every case, then further ones for the undecided."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis.change import Change, judged, median_interval, round_change
from cuda_overhead.analysis.estimate import pooled_quiet_cost
from cuda_overhead.measure.rounds import Progress
from cuda_overhead.protocol import CaseInfo
from cuda_overhead.releases.interleave import Times, time_round
from cuda_overhead.releases.pair import Pair

_MOST_ROUNDS = 120
_ROUNDS_BETWEEN_LOOKS = 4  # each side goes first on each of two CPUs


@dataclass(frozen=True)
class Patience:
    threshold: float = 0.05
    rounds: int = 16
    budget_seconds: float = 120


def summarise(
    case_id: str, rounds: Sequence[Times], shared_twin: bool, cases: int, threshold: float
) -> Change:
    base, head = ([times[who, "python"] for times in rounds] for who in (0, 1))
    twin = 0.0
    if shared_twin:
        twin = pooled_quiet_cost([times[who, "cpp"] for times in rounds for who in (0, 1)])
        if twin >= min(map(min, [*base, *head])):  # the overhead is lost in the driver's time
            twin = 0.0
    changes = [round_change(b, h, twin) for b, h in zip(base, head, strict=True)]
    low, high = median_interval(changes, cases) or (None, None)
    costs = [pooled_quiet_cost(side) - twin for side in (base, head)]
    row = Change(
        case_id, costs[0], costs[1], statistics.median(changes), low, high,
        rounds=len(rounds), less_twin=twin > 0,
    )  # fmt: skip
    if low is None:
        return judged(row, threshold, "there are too few rounds for an interval. Raise --budget")
    return judged(row, threshold, "the interval spans the threshold. Raise --budget or --threshold")


def measure_changes(
    pair: Pair,
    patience: Patience,
    progress: Progress,
    one_round: Callable[[Pair, Sequence[CaseInfo], int], dict[str, Times]] = time_round,
    clock: Callable[[], float] = time.monotonic,
) -> tuple[dict[str, Change], dict[str, list[Times]]]:
    deadline = clock() + patience.budget_seconds
    rounds: dict[str, list[Times]] = defaultdict(list)
    rows: dict[str, Change] = {}
    cases, number, count = pair.comparable(), 0, patience.rounds
    progress.begin(count, "round")
    while cases:
        for _ in range(count):
            for case_id, times in one_round(pair, cases, number).items():
                rounds[case_id].append(times)
            number += 1
            if number <= patience.rounds:
                progress.advance()
        alive = pair.comparable()
        for case in (case for case in alive if case in cases):
            shared = pair.shares_twin(case)
            rows[case.id] = summarise(
                case.id, rounds[case.id], shared, len(alive), patience.threshold
            )
        before = len(cases)
        cases = [case for case in alive if rows[case.id].verdict == "inconclusive"]
        if not cases or clock() >= deadline or number >= _MOST_ROUNDS:
            break
        count = _ROUNDS_BETWEEN_LOOKS
        if len(cases) < before or number == patience.rounds:
            left = deadline - clock()
            progress.say(f"round {number}: {len(cases)} undecided, {left:.0f} s left at most")
    return rows, rounds
