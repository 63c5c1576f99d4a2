"""From an interval to a verdict."""

from typing import NamedTuple

from cuda_overhead.stats.constants import DRIFT, LEAST_ROUNDS, RESOLUTION
from cuda_overhead.stats.estimate import Estimate

DEFAULT_TARGET_NS = 1000.0

QUIETER = "Close other programs, raise -p, use --affinity, or run `pyperf system tune`"
TOO_NOISY = f"the timings are too noisy to decide. {QUIETER}"


class Verdict(NamedTuple):
    name: str
    reason: str | None = None


def _inconclusive(reason: str) -> Verdict:
    return Verdict("inconclusive", reason)


def is_too_long(found: Estimate, target_ns: float) -> bool:
    """Whether the call is so long that an overhead of the target would be lost in it."""
    return RESOLUTION * found.baseline_ns > target_ns


def judge(found: Estimate, calls: int, target_ns: float) -> Verdict:
    """Apply a target for each call to an iteration that makes `calls` of them."""
    if found.interval is None:
        return _inconclusive(
            f"an interval needs {LEAST_ROUNDS} rounds. Use -p {LEAST_ROUNDS} or more"
        )
    low, high = found.interval
    ceiling = max(1, calls) * target_ns
    if is_too_long(found, target_ns):
        if low > max(ceiling, DRIFT * found.baseline_ns):
            return Verdict("over")
        return _inconclusive(
            "the call is too long to resolve the target: its C++ time is over 100 times the target"
        )
    if high < target_ns:
        return Verdict("within")
    if low > ceiling:
        return Verdict("over")
    if low >= target_ns and high <= ceiling:
        return _inconclusive(
            f"its {calls} calls add more than one target but less than {calls}, and one slow call "
            "can hide beside a quick one"
        )
    allowances = 2 * DRIFT * max(target_ns, abs(found.overhead_ns))
    if high - low - allowances > allowances:  # the rounds make up most of the interval
        return _inconclusive(TOO_NOISY)
    return _inconclusive(
        "the overhead is too close to the limit to decide. More rounds (-p) may narrow the interval"
    )


def judge_multiple(found: Estimate, baseline_ns: float, times: float) -> Verdict:
    """Apply a limit of so many times the baseline to the whole time."""
    interval = found.interval and (found.interval[0] + baseline_ns, found.interval[1] + baseline_ns)
    return judge(Estimate(0, found.overhead_ns + baseline_ns, interval), 1, times * baseline_ns)
