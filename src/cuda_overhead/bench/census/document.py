"""What is shown of a census."""

from dataclasses import asdict

from cuda_overhead.bench.census.survey import Census
from cuda_overhead.bench.model import BINDINGS
from cuda_overhead.bench.routes import routes
from cuda_overhead.output import Column, Document, Table, View, facts_in, phrases
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns, format_target

_FIGURES = [Column("function", "name"), *phrases.times(("overhead", "overhead_ns"))]
_ARGUMENTS = Column("arguments", "arguments")


def census_document(census: Census, processor: str | None) -> Document:
    setting = {**census.environment, **({"cpu_model_name": processor} if processor else {})}
    heading = [
        "Driver: host, with every call succeeding at once. No figure here is a GPU's.",
        phrases.describe_setting(setting),
    ]
    if census.route != BINDINGS:
        heading.append(f"Via {census.route}: {routes()[census.route].census}.")
    if census.absent:
        heading.append(f"Skipped: {census.absent}.")
    else:
        heading.append(
            f"Target: {format_target(census.target_ns)} a call. A C++ call that only returns "
            f"takes {format_ns(census.plain_call_ns)}, which is taken off."
        )
    records = [asdict(entry) for entry in census.entries]
    columns = [*_FIGURES, phrases.INTERVAL, phrases.MARKED_VERDICT, _ARGUMENTS]
    table = Table(columns, records, note_column=3)
    timed = sum(entry.overhead_ns is not None for entry in census.entries)
    counts = phrases.tally((entry.verdict for entry in census.entries), ("within", "over"))
    facts = {
        "driver": "host",
        "target_ns": census.target_ns,
        "plain_call_ns": census.plain_call_ns,
        **{key: setting.get(key) for key in ("cuda_bindings_version", "python_version")},
        "cpu_model_name": processor,
        "via": census.route,
        "reason": census.absent,
    }
    summary = f"{timed} of {len(records)} functions timed: {counts}"
    return Document(heading, [table], summary, facts, "functions", records, ["driver"])


def census_view(data: Record) -> View:
    rows = data["functions"]
    route = routes()[data.get("via", BINDINGS)]
    timed = sum(row["overhead_ns"] is not None for row in rows)
    over = sum(row["verdict"] == "over" for row in rows)
    text = (
        f"Of {timed} driver functions timed with minimal arguments, {over} miss the target of "
        f"{format_target(data['target_ns'])}."
    )
    package = str(route.census).rpartition(".")[0]
    title = "Census" if route.name == BINDINGS else f"Census of {package}"
    table = Table([*_FIGURES, phrases.VERDICT, _ARGUMENTS, phrases.REASON], rows, "Functions")
    return View(title, text, facts_in(data), [table])
