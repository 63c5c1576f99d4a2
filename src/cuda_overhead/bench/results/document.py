"""The verdicts of `run` and `compare`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace

from cuda_overhead.bench.model import (
    BINDINGS,
    LANGUAGE_NAMES,
    VERDICTS,
    Form,
    Language,
    Metadata,
    Row,
    Shown,
)
from cuda_overhead.bench.results.comparison import Comparison
from cuda_overhead.bench.results.misses import headline, judged_ns, misses
from cuda_overhead.bench.routes import routes
from cuda_overhead.output import Column, Document, Table, phrases
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import describe_pause, format_ns, format_range

CASE_NAME = Column("case", lambda row: str(Form(row["id"], row["via"])))
_FIRST = ("over", "failed", "inconclusive", "within", "no-twin", "skipped")
_ORDERS: dict[str, Callable[[Row], tuple[float, ...]]] = {
    "verdict": lambda row: (_FIRST.index(row.verdict), -judged_ns(row) * (row.verdict == "over")),
    "overhead": lambda row: (row.overhead_ns is None, -judged_ns(row)),
    "python": lambda row: (-(row.python_ns or 0),),
    "name": lambda _: (),
}
_LARGE = 20  # rows, above which a terminal folds those that pass
_MOST_FUNCTIONS = 12  # rows in the table of misses
_NAMES = [CASE_NAME, Column("calls", "calls", str)]


def _pauses(row: Record) -> bool:
    """Whether the case or its baseline pauses."""
    return row["sustained_ns"] is not None and (
        row["pause_ns"] or row["sustained_ns"] != row["overhead_ns"]
    )


def _sustained_range(row: Record) -> str:
    return format_range(row["sustained_low_ns"], row["sustained_high_ns"]) if _pauses(row) else ""


SUSTAINED = Column(
    "sustained", lambda row: row["sustained_ns"] if _pauses(row) else None, format_ns
)
_SUSTAINED = SUSTAINED, Column("its interval", _sustained_range, str)


def _budget(row: Record) -> str:
    is_multiple = (row["budget"] or "").endswith("x")
    return (
        f"{format_ns(row['budget_ns'])} ({row['budget']})" if is_multiple else row["budget"] or ""
    )


BUDGET = Column("budget", _budget, str)


def describe_driver(driver: str | None, metadata: Metadata) -> str:
    if driver == "host":
        why = metadata.get("driver_reason", "no reason is recorded")
        return f"Driver: host, because {why}. The C++ times are not a GPU's."
    if driver == "gpu":
        name, version = (metadata.get(key, "unknown") for key in ("gpu", "driver_version"))
        return f"Driver: gpu, {name}, CUDA {version}."
    return "Driver: unknown. The files do not both name the same one."


def route_facts(metadata: Metadata) -> dict[str, object]:
    return {name: metadata[key] for name in routes() if (key := f"route_{name}") in metadata}


def _against_baseline(row: Record) -> str | None:
    if row["baseline"] in (None, "cpp"):
        return None
    if not (row["baseline_ns"] and row["python_ns"]) or _pauses(row):
        return f"against {row['baseline']}"
    ratio = row["baseline_ns"] / row["python_ns"]
    how = f"{ratio:.1f} times faster than" if ratio > 1 else f"{1 / ratio:.1f} times slower than"
    return f"{'as fast as' if how.startswith('1.0 ') else how} {row['baseline']}"


def is_negative(row: Record) -> bool:
    return (row["overhead_ns"] or 0) < 0 and not _pauses(row)


def note(row: Record, timed: Collection[str]) -> str | None:
    """The remarks under a row. They name a faster case only if it was among those `timed`."""
    notes = list(filter(None, [_against_baseline(row)]))
    if row["baseline"] is None and row["overhead_ns"] is not None:
        notes.append("it has no baseline, so its whole time is judged")
    if is_negative(row) and row["baseline"] == "cpp":
        notes.append("its overhead is too small to see beside the call's own time")
    if row["pause_ns"] or _pauses(row):
        own = row["pause_ns"] and f"it {describe_pause(row['pause_ns'], row['pause_every'])}"
        notes.append(own or "its baseline pauses")
        if _pauses(row):
            notes[-1] += ", so it is judged by the sustained overhead"
    if row["faster"] in timed and row["verdict"] == "over":
        notes.append(f"faster: {row['faster']}")
    if row["calls_made"]:
        notes.append(f"an iteration makes {row['calls_made']}")
    if row["reason"]:
        notes.append(row["reason"])
    return "; ".join(notes) or None


def timed_cases(records: Sequence[Record]) -> set[str]:
    return {row["id"] for row in records if row["python_ns"] and row["via"] == BINDINGS}


def misses_table(found: Comparison, most: int) -> Table:
    every = [miss._asdict() for miss in misses(found)]
    columns = [
        Column("function", "function"),
        Column("misses", "cases", str),
        Column("worst", "worst"),
        *phrases.times(("adds", "overhead_ns")),
        Column("remedy", "remedy"),
        *phrases.times(("gain", "gain_ns")),
    ]
    title = "Misses, by function" + (
        f": the worst {most} of {len(every)}" if len(every) > most else ""
    )
    return Table(columns, every[:most], title)


def _times_alone(records: Sequence[Record], language: Language) -> tuple[Table, str]:
    key = f"{language}_ns"
    shown = [r if r[key] is None else {**r, "verdict": "ok", "reason": None} for r in records]
    column = Column(LANGUAGE_NAMES[language], lambda r: format_ns(r[key]) or r["verdict"], str)
    timed = phrases.cases_count(sum(record["reason"] is None for record in shown))
    summary = f"{timed} timed on one side. Verdicts need both: use `cuda-overhead compare`."
    return Table(
        [*_NAMES, column],
        shown,
        note=lambda r: note(r | dict.fromkeys(("baseline", "overhead_ns", "sustained_ns")), ()),
    ), summary


def _verdict(row: Record) -> str:
    is_faster = is_negative(row) and row["verdict"] == "within"
    return (is_faster and _against_baseline(row)) or str(phrases.marked(row))


def _overhead(row: Record) -> str:
    if not is_negative(row):
        return format_ns(row["overhead_ns"])
    return "too small to see" if row["baseline"] == "cpp" else ""


def _verdicts(records: Sequence[Record]) -> tuple[Table, str]:
    base = "C++" if all(record["baseline"] in (None, "cpp") for record in records) else "baseline"
    figures = [
        *phrases.times((base, lambda r: r["baseline_ns"] or r["cpp_ns"]), ("Python", "python_ns")),
        Column("overhead", _overhead, str),
        Column(
            "interval",
            lambda r: "" if is_negative(r) else format_range(r["low_ns"], r["high_ns"]),
            str,
        ),
        *(_SUSTAINED if any(map(_pauses, records)) else ()),
        *([BUDGET] if any(record["budget"] for record in records) else ()),
    ]
    timed = timed_cases(records)

    def own_note(row: Record) -> str | None:
        text = note(row, timed)
        return None if text == _verdict(row) else text

    table = Table([*_NAMES, *figures, Column("verdict", _verdict)], records, note=own_note)
    counts = phrases.tally((record["verdict"] for record in records), VERDICTS[:3], VERDICTS)
    return table, f"{phrases.cases_count(len(records))}: {counts}"


def verdict_document(
    found: Comparison, shown: Shown, folds: bool, only: Language | None = None
) -> Document:
    """The verdicts, or the times if `only` one language was measured. `folds` is for a terminal."""
    metadata = found.metadata
    chosen = [r for r in found.rows if r.verdict in (shown.verdicts or VERDICTS)]
    heading = [describe_driver(found.driver, metadata), phrases.describe_setting(metadata)]
    heading += [f"Warning: {warning}" for warning in found.warnings]
    details = [f"Via {name}: {facts}." for name, facts in route_facts(metadata).items()]
    if not chosen:
        details.append("No row has that verdict.")
    every = list(map(asdict, found.rows))
    table, summary = _times_alone(every, only) if only else _verdicts(every)
    for_people = sorted(chosen, key=_ORDERS[shown.order or ("name" if only else "verdict")])
    if folds and len(chosen) > _LARGE and not (shown.every_row or shown.verdicts or only):
        for_people = [row for row in for_people if row.verdict != "within"]
        folded = len(chosen) - len(for_people)
        if folded:
            details.append(f"{folded} more are within the target. --all shows them.")
    if only:
        forms = [row.form for row in for_people]
        by_form = {Form(record["id"], record["via"]): record for record in table.records}
        tables = [replace(table, records=[by_form[form] for form in forms])]
    else:
        heading.insert(0, headline(found))
        rows = replace(table, records=list(map(asdict, for_people)), title="Cases, per iteration")
        tables = [misses_table(found, _MOST_FUNCTIONS), rows]
    facts = {
        "driver": found.driver,
        "target_ns": found.target_ns,
        "paired": found.paired,
        "warnings": found.warnings,
        "routes": route_facts(metadata),
    }
    records = list(map(asdict, sorted(chosen, key=_ORDERS[shown.order or "name"])))
    return Document(
        heading, tables, summary, facts, "cases", records, list(facts)[:3], details=details
    )
