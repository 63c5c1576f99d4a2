"""Columns and sentences that several commands' documents share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from cuda_overhead.output.document import Column, Getter
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns, format_range

_SETTING = {
    "cuda_bindings_version": "cuda.bindings ",
    "bindings_commit": "commit ",
    "bindings_dirty": "uncommitted edits: ",
    "frameworks": "",
    "python_version": "Python ",
    "cpu_model_name": "",
}


def times(*columns: tuple[str, Getter]) -> list[Column]:
    """Columns of nanoseconds."""
    return [Column(title, value, format_ns) for title, value in columns]


def count(value: float) -> str:
    return f"{value:,.0f}"


def share(value: float) -> str:
    return f"{value:.0%}"


def seconds(value: float) -> str:
    return format_ns(value * 1e9)


def percent(change: float) -> str:
    return f"{round(100 * change, 1) + 0.0:+.1f}%"


def marked(record: Record) -> str:
    """A bad verdict also stands out without colour."""
    verdict = str(record["verdict"])
    return f"{verdict} ◀" if verdict in ("over", "slower") else verdict


INTERVAL = Column("interval", lambda r: format_range(r["low_ns"], r["high_ns"]), str)
MARKED_VERDICT = Column("verdict", marked)
VERDICT, REASON, STATUS = (Column(key, key) for key in ("verdict", "reason", "status"))


def tally(verdicts: Iterable[str], always: Sequence[str], then: Sequence[str] = ()) -> str:
    """Count verdicts, as in "2 within, 0 over". Only those in `always` are shown at 0."""
    counts = {**dict.fromkeys((*always, *then), 0), **Counter(verdicts)}
    return ", ".join(
        f"{number} {name}" for name, number in counts.items() if number or name in always
    )


def cases_count(count: int) -> str:
    return f"{count} case{'' if count == 1 else 's'}"


def describe_setting(metadata: Mapping[str, object]) -> str:
    own = []
    if "project" in metadata:
        own.append(f"{metadata['project']} {metadata.get('project_version', '')}".strip())
        if (commit := str(metadata.get("project_commit", "none"))) != "none":
            edited = " with uncommitted edits" if metadata.get("project_dirty") == "true" else ""
            own[0] += f" at {commit[:10]}{edited}"
    others = (f"{label}{metadata[key]}" for key, label in _SETTING.items() if key in metadata)
    return ", ".join([*own, *others])
