"""A diff by time: rounds for every case, then further ones for the undecided."""

import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis.change import Change, judged, median_interval, round_change
from cuda_overhead.analysis.estimate import pooled_quiet_cost
from cuda_overhead.measure.rounds import Progress
from cuda_overhead.protocol import CaseInfo, Side
from cuda_overhead.releases.interleave import Times, time_round
from cuda_overhead.releases.pair import Pair

_MOST_ROUNDS = 120
_ROUNDS_BETWEEN_LOOKS = 4  # each side goes first on each of two CPUs


@dataclass(frozen=True)
class Patience:
    threshold: float = 0.05
    rounds: int = 16
    budget_seconds: float = 120


def _compared(times: Times, who: int, less_twin: bool) -> list[float]:
    """A side's Python slices, each less its own worker's twin. A light twin has one slice."""
    twins = itertools.cycle(times[who, "cpp"] if less_twin else [0.0])
    return [python - twin for python, twin in zip(times[who, "python"], twins, strict=False)]


def _does_less_than_twin(rounds: Sequence[Times]) -> bool:
    """As when it caches a call. Noise alone does not keep a side below its twin in every round."""
    return any(
        all(statistics.median(_compared(times, who, True)) <= 0 for times in rounds)
        for who in (0, 1)
    )


def summarise(
    case_id: str, rounds: Sequence[Times], shared_twin: bool, cases: int, threshold: float
) -> Change:
    def quiet(who: int, side: Side) -> float:
        return pooled_quiet_cost([times[who, side] for times in rounds])

    less_twin = shared_twin and not _does_less_than_twin(rounds)
    changes = [
        round_change(_compared(times, 0, less_twin), _compared(times, 1, less_twin))
        for times in rounds
    ]
    low, high = median_interval(changes, cases) or (None, None)
    base, head = (quiet(w, "python") - (quiet(w, "cpp") if less_twin else 0) for w in (0, 1))
    row = Change(
        case_id, base, head, statistics.median(changes), low, high,
        rounds=len(rounds), less_twin=less_twin,
    )  # fmt: skip
    if low is None:
        why = "there are too few rounds for an interval. Raise --budget"
    elif less_twin and quiet(0, "cpp") > base:
        why = "most of the time is the twin's, whose noise hides a change. Raise --threshold"
    else:
        why = "the interval spans the threshold. Raise --budget or --threshold"
    return judged(row, threshold, why)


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
