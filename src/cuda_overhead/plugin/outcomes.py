"""From a case's verdicts to the outcome of its test."""

from collections.abc import Sequence
from typing import NamedTuple

from cuda_overhead.bench.model import Row
from cuda_overhead.bench.results.comparison import Comparison
from cuda_overhead.bench.results.misses import judged_ns
from cuda_overhead.gate.diff.change import Change
from cuda_overhead.gate.diff.document import Diff
from cuda_overhead.output.phrases import percent
from cuda_overhead.support.units import describe_pause, format_ns, format_range, format_target

_WORST_FIRST = ("failed", "undecided", "passed", "skipped")
_STATES = {
    "over": "failed",
    "slower": "failed",
    "failed": "failed",
    "within": "passed",
    "same": "passed",
    "faster": "passed",
    "skipped": "skipped",
}
_FIGURES = ("python_ns", "overhead_ns", "low_ns", "high_ns", "sustained_ns", "budget_ns")


class Outcome(NamedTuple):
    state: str  # one of _WORST_FIRST
    text: str
    figures: Sequence[tuple[str, object]] = ()  # JUnit XML has them as properties


def outcome_of(
    row: Row, run: Comparison, diff: Diff | None, base: str | None, is_baseline: bool
) -> Outcome:
    changes = diff.rows if diff else []
    change = next((each for each in changes if each.id == row.id), None)
    has_base = change is not None and not _is_new(change)
    parts = [_against_limit(row, run.target_ns, is_baseline or has_base)]
    figures = [(key, value) for key in _FIGURES if (value := getattr(row, key)) is not None]
    if change and row.verdict != "failed" and (row.verdict != "skipped" or change.is_gap):
        none_compared = all(each.base is None for each in changes)
        parts.append(_against_base(change, base or "", none_compared))
        figures += [("change", change.change)] if change.change is not None else []
    figures += [("warning", warning) for warning in diff.warnings] if diff else []
    parts.sort(key=lambda part: _WORST_FIRST.index(part.state))
    text = " ".join(f"{part.text.rstrip('.')}." for part in parts)
    return Outcome(parts[0].state, text, [("driver", run.driver), *figures])


def _is_new(change: Change) -> bool:
    """Whether BASE alone has no figure to give, so that only the case's limit can judge it."""
    return not change.is_gap and (change.base is None or change.invalid_in == "base")


def _against_limit(row: Row, target_ns: float, needs_no_limit: bool) -> Outcome:
    if row.verdict == "no-twin":
        takes = f"It takes {format_ns(row.python_ns)}"
        if needs_no_limit:
            return Outcome("passed", takes)
        return Outcome("undecided", f'{takes}, and has no limit. Give it one: @case(budget="2us")')
    state = _STATES.get(row.verdict, "undecided")
    if row.overhead_ns is None:
        return Outcome(state, row.reason or row.verdict)
    limit = f"the target of {format_target(target_ns)} a call"
    if row.budget_ns is not None:
        limit = f"its budget of {row.budget or format_ns(row.budget_ns)}"
        limit += f", which allows {format_ns(row.budget_ns)}" if limit.endswith("x") else ""
    relation = {"over": "over", "within": "within"}.get(row.verdict, "against")
    interval = format_range(row.low_ns, row.high_ns)
    if row.sustained_ns is not None:
        interval = format_range(row.sustained_low_ns, row.sustained_high_ns)
    figure = format_ns(judged_ns(row)) + (f" (interval {interval})" if interval else "")
    to = "its C++ twin" if row.baseline == "cpp" else row.baseline
    text = f"It {f'adds {figure} to {to}' if to else f'takes {figure}'}, {relation} {limit}"
    if row.pause_ns and row.pause_every:
        text += f". It {describe_pause(row.pause_ns, row.pause_every)}"
    return Outcome(state, f"{text}: {row.reason}" if row.reason else text)


def _against_base(change: Change, base: str, none_compared: bool) -> Outcome:
    if change.is_gap:
        return Outcome("failed", f"It was not compared with {base}: {change.reason}")
    if change.change is None and none_compared:
        return Outcome("failed", f"No case could be compared with {base}: {change.reason}")
    if _is_new(change) or change.change is None:
        state = "skipped" if _is_new(change) else "undecided"
        return Outcome(state, f"It was not compared with {base}: {change.reason}")
    figure = percent(change.change)
    if change.low is not None and change.high is not None:
        figure += f" (interval {percent(change.low)} to {percent(change.high)})"
    how = {"slower": "slower than", "faster": "faster than", "same": "as fast as"}
    if change.verdict not in how:
        return Outcome("undecided", f"It changed by {figure} since {base}: {change.reason}")
    text = f"It is {how[change.verdict]} at {base}: {figure}. {change.why or ''}"
    return Outcome(_STATES[change.verdict], text.strip())
