"""What is shown of a diff."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from cuda_overhead.bench.model import ROLES
from cuda_overhead.gate.diff.change import VERDICTS, Change
from cuda_overhead.gate.diff.pair import Metric
from cuda_overhead.output import Column, Document, Table, View, facts_in, phrases
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns

_KEPT = (
    "cuda_bindings_version", "python_version", "bindings_commit", "bindings_dirty", "spec_kind",
    "project", "project_version", "project_commit", "project_dirty",
)  # fmt: skip


class Diff(NamedTuple):
    rows: list[Change]
    paired: bool
    driver: str | None
    settings: Sequence[dict[str, str]]  # by role
    warnings: list[str]


def _note(row: Record) -> str | None:
    if not row.get("pauses"):
        return row.get("reason") or row.get("why")
    sustained = f"its times have the pauses in: {row['pauses']}"
    return "; ".join(filter(None, [sustained, row["reason"], row.get("why")]))


def _named(label: str, setting: Record) -> str:
    """A label with its kind, since one name could be a release, a folder or a revision."""
    return f"{setting['spec_kind']} {label}" if "spec_kind" in setting else label


def _state(setting: Record) -> str | None:
    if name := setting.get("project"):
        edited = ", edited" if setting.get("project_dirty") == "true" else ""
        commit = setting.get("project_commit") or "none"
        at = f"{commit[:10]}{edited}" if commit != "none" else setting.get("project_version")
        return f"{name} {at or ''}".strip()
    return setting.get("cuda_bindings_version")


def diff_document(diff: Diff, labels: Sequence[str], metric: Metric, threshold: float) -> Document:
    def is_whole(row: Record) -> bool:
        return diff.paired and row["base"] is not None and not row["less_twin"]

    def interval(row: Record) -> str:
        if row["low"] is None:
            return ""
        return f"{phrases.percent(row['low'])} to {phrases.percent(row['high'])}"

    records = [asdict(row) for row in diff.rows]
    heading = [f"Driver: {diff.driver or 'unknown'}."]
    heading += [
        f"{role.upper()}: {_named(label, setting)} "
        f"({phrases.describe_setting(setting) or 'no versions recorded'})"
        for role, label, setting in zip(ROLES, labels, diff.settings, strict=True)
    ]
    less = ", less the C++ twin's" if diff.paired else ", of the Python side"
    heading.append(f"Threshold: {100 * threshold:g}%. {metric.plural} are per iteration{less}.")
    if any(row.by_reference for row in diff.rows):
        heading.append(
            "HEAD's times are scaled by the reference to the machine's speed in BASE's run."
        )
    if any(map(is_whole, records)):
        heading.append(
            "† Whole figures: there is no C++ twin for both to take off, or Python beats the twin."
        )
    heading += [f"Warning: {warning}" for warning in diff.warnings]
    columns = [
        Column("case", lambda row: f"{row['id']} †" if is_whole(row) else row["id"]),
        *(Column(role.upper(), role, metric.show) for role in ROLES),
        Column("change", "change", phrases.percent),
        Column("interval", interval, str),
        phrases.MARKED_VERDICT,
    ]
    table = Table(
        columns,
        records,
        state=lambda r: "failed" if r["failed_in"] == "head" else r["verdict"],
        note=_note,
    )
    facts = {
        "metric": metric.name,
        "unit": metric.unit,
        "paired": diff.paired,
        "driver": diff.driver,
        "threshold": threshold,
        **{
            r: {key: s.get(key) for key in _KEPT} for r, s in zip(ROLES, diff.settings, strict=True)
        },
        "warnings": diff.warnings,
    }
    counts = phrases.tally((row.verdict for row in diff.rows), VERDICTS[:4])
    summary = f"{phrases.cases_count(len(records))}: {counts}"
    return Document(heading, [table], summary, facts, "cases", records, list(facts)[:4])


def diff_view(data: Record) -> View:
    base, head = (_state(data.get(role, {})) or role.upper() for role in ROLES)
    counts = phrases.tally((row["verdict"] for row in data["cases"]), ())
    columns = [
        Column("case", "id"),
        *(
            Column(role.upper(), role, format_ns if data["unit"] == "ns" else phrases.count)
            for role in ROLES
        ),
        Column("less the C++ twin", "less_twin"),
        *(Column(key, key, phrases.percent) for key in ("change", "low", "high")),
        *(phrases.VERDICT, Column("reason", _note)),
    ]
    rows = sorted(data["cases"], key=lambda row: -(row["change"] or 0))
    text = f"From {base} to {head}, by {data['metric']}: {counts}."
    return View("Diff", text, facts_in(data), [Table(columns, rows, "Changes")])
