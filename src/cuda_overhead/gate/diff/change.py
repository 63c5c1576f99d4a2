"""A row of a diff: whether a case got slower or faster, and whether that fails a check."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuda_overhead.bench.model import ROLES, Form, Unmeasured
from cuda_overhead.stats.interval import Interval
from cuda_overhead.stats.pauses import Pauses

VERDICTS = ("slower", "faster", "same", "inconclusive", "not-compared")
DECIDED = ("slower", "faster", "same")


@dataclass(frozen=True)
class Change:
    """A row of a diff. Its fields are the keys of the JSON output.

    `change` is always `head / base - 1`, so 0.1 means that HEAD takes 10% more.
    """

    id: str
    base: float | None = None
    head: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = "not-compared"
    reason: str | None = None
    rounds: int | None = None
    less_twin: bool = False
    failed_in: str | None = None  # base, head or both
    only_base: bool = False  # BASE can run it, and HEAD cannot
    invalid_in: str | None = None  # base, head or both: it ran, and its timing means nothing
    incomparable: bool = False  # both have it, but what differs between them was not measured
    base_sustained: float | None = None  # where either pauses, these repeat base and head
    head_sustained: float | None = None
    pauses: str | None = None
    by_reference: bool = False  # head is scaled to BASE's speed, as the reference shows it
    why: str | None = None  # it changed, with --explain

    @property
    def is_gap(self) -> bool:
        """Whether HEAD went unchecked, for a cause that is neither noise nor BASE's alone."""
        broken = {self.failed_in, self.invalid_in} & {"head", "both"}
        return bool(broken) or self.only_base or self.incomparable

    @property
    def is_noisy(self) -> bool:
        return self.verdict == "inconclusive" and not self.invalid_in


@dataclass(frozen=True)
class Evidence:
    """What any way of comparing BASE and HEAD finds for one case."""

    base: float
    head: float
    change: float | None = None  # head / base - 1, where that means something
    interval: Interval | None = None
    undecided: str | None = None  # why, should the interval give no verdict
    rounds: int | None = None
    less_twin: bool = False
    invalid: Mapping[str, str] = field(default_factory=dict)  # why no interval can, by role
    incomparable: str | None = None  # why the two figures are not of one thing
    pauses: str | None = None  # if either has some, how long and how frequent
    by_reference: bool = False


def describe_pauses(base: Pauses, head: Pauses) -> str | None:
    """How long and how frequent the pauses that recur are, if there are any."""
    by_role = zip(ROLES, (base, head), strict=True)
    return "; ".join(f"in {role.upper()} it {own}" for role, own in by_role if own.recur) or None


def build_change(form: Form, found: Evidence, threshold: float) -> Change:
    """Make a row of the evidence. A verdict needs the whole interval on one side of a threshold."""
    low, high = found.interval or (None, None)
    row = Change(str(form), found.base, found.head, found.change, low, high)
    row = replace(
        row, rounds=found.rounds, less_twin=found.less_twin, by_reference=found.by_reference
    )
    if found.pauses:
        row = replace(row, base_sustained=found.base, head_sustained=found.head)
        row = replace(row, pauses=found.pauses)
    if found.incomparable:
        return replace(row, reason=found.incomparable, incomparable=True)
    if found.invalid:
        role = "head" if "head" in found.invalid else "base"
        reason = f"in {role.upper()}, {found.invalid[role]}"
        return replace(row, verdict="inconclusive", reason=reason, invalid_in=_in(found.invalid))
    if low is not None and high is not None:
        if low > threshold:
            return replace(row, verdict="slower")
        if high < -threshold:
            return replace(row, verdict="faster")
        if -threshold <= low and high <= threshold:
            return replace(row, verdict="same")
    return replace(row, verdict="inconclusive", reason=found.undecided)


def _in(roles: Collection[str]) -> str | None:
    return "both" if len(roles) == 2 else next(iter(roles), None)


def not_compared(row: Change, why: str) -> Change:
    """The row of a case in which some changed code was not measured. Only `slower` still stands."""
    if row.verdict == "slower" or row.is_gap:
        return row
    reason = "; ".join(filter(None, [row.reason if row.base is None else None, why]))
    kept = Change(row.id, row.base, row.head, rounds=row.rounds, less_twin=row.less_twin)
    return replace(kept, reason=reason, failed_in=row.failed_in, incomparable=True)


def absent_change(form: Form, absent: Mapping[str, Unmeasured | None]) -> Change:
    """The row of a case that has no figure in some roles, with the reason where one is known."""
    reasons = (
        f"{why.verdict} in {role.upper()}: {why.reason}" if why else f"{role.upper()} lacks it"
        for role, why in absent.items()
    )
    failed = [role for role, why in absent.items() if why and why.verdict == "failed"]
    only_base = list(absent) == ["head"]
    return Change(str(form), reason="; ".join(reasons), failed_in=_in(failed), only_base=only_base)


def invalid_new(row: Change, why: str) -> Change:
    """The row of a case that only HEAD runs, and whose timing there means nothing."""
    return replace(row, invalid_in="head", reason=f"{row.reason}; in HEAD, {why}")


def check_failure(rows: Sequence[Change], strict: bool) -> str | None:
    """Why the check fails. `strict` adds the rows that noise left undecided, and no others."""
    gaps: dict[str, list[str]] = {}
    for row in (row for row in rows if row.is_gap):
        gaps.setdefault(_gap(row), []).append(row.id)
    causes = [sentence.format(", ".join(names)) for sentence, names in gaps.items()]
    if slower := sum(row.verdict == "slower" for row in rows):
        causes.append(f"{slower} of {len(rows)} slower")
    if strict and (noisy := sum(row.is_noisy for row in rows)):
        causes.append(f"{noisy} of {len(rows)} inconclusive")
    if causes:
        return "; ".join(causes)
    return None if any(row.verdict in DECIDED for row in rows) else "no row was decided"


def _gap(row: Change) -> str:
    if row.failed_in in ("head", "both"):
        return "{} failed in HEAD alone" if row.failed_in == "head" else "{} failed in both"
    if row.only_base:
        return "HEAD lacks or skips {}"
    return "{} could not be compared" if row.incomparable else "HEAD has no valid timing of {}"
