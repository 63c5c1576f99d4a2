"""The exit statuses that `git bisect run` reads."""

from collections.abc import Sequence

from cuda_overhead.gate.diff.change import DECIDED, Change
from cuda_overhead.support.errors import OverheadError

GOOD, BAD, SKIP = 0, 1, 125


class Untestable(OverheadError):
    """HEAD does not build, or has nothing to time, which says nothing of its speed."""

    exit_status = SKIP


def bisect_status(rows: Sequence[Change]) -> int:
    verdicts = [row.verdict for row in rows]
    if "slower" in verdicts:
        return BAD
    unknown = any(row.verdict == "inconclusive" or row.is_gap for row in rows)
    return SKIP if unknown or not set(DECIDED) & set(verdicts) else GOOD
