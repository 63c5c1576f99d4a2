"""The report of `diff`."""

from dataclasses import asdict

from cuda_overhead.analysis.change import VERDICTS, Change
from cuda_overhead.releases.pair import ROLES, Diff
from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.report.verdicts import cases_count, count_line, describe_setting
from cuda_overhead.units import format_ns

_TONES = {"slower": "bad", "inconclusive": "unsure", "not-compared": "muted"}
_KEPT = ("cuda_bindings_version", "python_version", "bindings_commit", "bindings_dirty")


def percent(share: float | None) -> str:
    return "" if share is None else f"{round(100 * share, 1) + 0.0:+.1f}%"


def _is_whole(row: Change, diff: Diff) -> bool:
    return diff.paired and row.base is not None and not row.less_twin


def _line(row: Change, diff: Diff) -> Line:
    name = f"{row.id} †" if _is_whole(row, diff) else row.id
    figures = [
        format_ns(value) if diff.metric == "time" or value is None else f"{value:,.0f}"
        for value in (row.base, row.head)
    ]
    interval = "" if row.low is None else f"{percent(row.low)} to {percent(row.high)}"
    verdict = "slower ◀" if row.verdict == "slower" else row.verdict
    tone = "bad" if row.failed_in == "head" else _TONES.get(row.verdict, "plain")
    return Line([name, *figures, percent(row.change), interval, verdict], row.reason, tone)


def diff_report(diff: Diff, threshold: float) -> Report:
    what = "Times" if diff.metric == "time" else "Instructions"
    heading = [f"Driver: {diff.driver or 'unknown'}."]
    heading += [
        f"{role.upper()}: {label} ({describe_setting(setting) or 'no versions recorded'})"
        for role, label, setting in zip(ROLES, diff.labels, diff.settings, strict=True)
    ]
    less = ", less the C++ twin's" if diff.paired else ", of the Python side"
    heading.append(f"Threshold: {100 * threshold:g}%. {what} are per iteration{less}.")
    if any(_is_whole(row, diff) for row in diff.rows):
        heading.append("† Nothing is taken off: the sides share no twin, or one does less than it.")
    heading += [f"Warning: {warning}" for warning in diff.warnings]
    counts = {name: sum(row.verdict == name for row in diff.rows) for name in VERDICTS}
    facts = {
        "metric": diff.metric,
        "unit": "ns" if diff.metric == "time" else "instructions",
        "paired": diff.paired,
        "driver": diff.driver,
        "threshold": threshold,
        **{
            role: {key: s.get(key) for key in _KEPT}
            for role, s in zip(ROLES, diff.settings, strict=True)
        },
        "warnings": diff.warnings,
    }
    numbers = [Column(title, True) for title in ("BASE", "HEAD", "change", "interval")]
    return Report(
        heading,
        [Column("case"), *numbers, Column("verdict")],
        [_line(row, diff) for row in diff.rows],
        f"{cases_count(len(diff.rows))}: {count_line(counts, VERDICTS[:4])}",
        facts,
        "cases",
        [asdict(row) for row in diff.rows],
        list(facts)[:4],
    )
