"""The verdicts of `run` and `compare`."""

from collections.abc import Sequence
from dataclasses import asdict

from cuda_overhead.model import LANGUAGE_NAMES, Form, Language, Metadata, Record
from cuda_overhead.output import Column, Document, Table, phrases
from cuda_overhead.results.comparison import Comparison
from cuda_overhead.stats.verdict import VERDICTS
from cuda_overhead.support.routes import routes
from cuda_overhead.support.units import describe_pause, format_ns, format_range, format_target

CASE_NAME = Column("case", lambda row: str(Form(row["id"], row["via"])))
_NAMES = [CASE_NAME, Column("calls", "calls", str)]


def _pauses(row: Record) -> bool:
    """Whether the case or its baseline does."""
    return row["sustained_ns"] is not None and (
        row["pause_ns"] or row["sustained_ns"] != row["overhead_ns"]
    )


def _sustained_range(row: Record) -> str:
    return format_range(row["sustained_low_ns"], row["sustained_high_ns"]) if _pauses(row) else ""


SUSTAINED = Column(
    "sustained", lambda row: row["sustained_ns"] if _pauses(row) else None, format_ns
)
_SUSTAINED = SUSTAINED, Column("its interval", _sustained_range, str)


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


def note(row: Record) -> str | None:
    notes = [f"against {row['baseline']}"] if row["baseline"] not in (None, "cpp") else []
    if row["pause_ns"] or _pauses(row):
        own = row["pause_ns"] and f"it {describe_pause(row['pause_ns'], row['pause_every'])}"
        notes.append(own or "its baseline pauses")
        notes[-1] += ", so it is judged by the sustained overhead" if _pauses(row) else ""
    notes += [f"faster: {row['faster']}"] if row["faster"] and row["verdict"] == "over" else []
    notes += [f"an iteration makes {row['calls_made']}"] if row["calls_made"] else []
    return "; ".join([*notes, *filter(None, [row["reason"]])]) or None


def _times_alone(records: Sequence[Record], language: Language) -> tuple[Table, str]:
    key = f"{language}_ns"
    shown = [r if r[key] is None else {**r, "verdict": "ok", "reason": None} for r in records]
    column = Column(LANGUAGE_NAMES[language], lambda r: format_ns(r[key]) or r["verdict"], str)
    timed = phrases.cases_count(sum(record["reason"] is None for record in shown))
    summary = f"{timed} timed on one side. Verdicts need both: use `cuda-overhead compare`."
    return Table(
        [*_NAMES, column], shown, note=lambda r: note(r | {"baseline": None, "sustained_ns": None})
    ), summary


def _verdicts(records: Sequence[Record]) -> tuple[Table, str]:
    base = "C++" if all(record["baseline"] in (None, "cpp") for record in records) else "baseline"
    figures = phrases.times(
        (base, lambda r: r["baseline_ns"] or r["cpp_ns"]),
        ("Python", "python_ns"),
        ("overhead", "overhead_ns"),
    )
    figures += [phrases.INTERVAL, *(_SUSTAINED if any(map(_pauses, records)) else ())]
    table = Table([*_NAMES, *figures, phrases.MARKED_VERDICT], records, note=note)
    counts = phrases.tally((record["verdict"] for record in records), VERDICTS[:3], VERDICTS)
    return table, f"{phrases.cases_count(len(records))}: {counts}"


def verdict_document(found: Comparison, only: Language | None = None) -> Document:
    """The table of verdicts, or of times if `only` one language was measured."""
    metadata, records = found.metadata, [asdict(row) for row in found.rows]
    heading = [
        describe_driver(found.driver, metadata),
        *filter(None, [phrases.describe_setting(metadata)]),
    ]
    heading += [f"Via {name}: {facts}." for name, facts in route_facts(metadata).items()]
    if not only:
        heading.append(f"Target: {format_target(found.target_ns)} a call. Times are per iteration.")
    heading += [f"Warning: {warning}" for warning in found.warnings]
    table, summary = _times_alone(records, only) if only else _verdicts(records)
    facts = {
        "driver": found.driver,
        "target_ns": found.target_ns,
        "paired": found.paired,
        "warnings": found.warnings,
        "routes": route_facts(metadata),
    }
    return Document(heading, [table], summary, facts, "cases", records, list(facts)[:3])
