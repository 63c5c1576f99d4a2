"""What is shown of a breakdown."""

import json
from collections.abc import Mapping, Sequence

from cuda_overhead.bench.explain.breakdown import NO_VALGRIND, Breakdown, why_changed
from cuda_overhead.bench.explain.parts import Part
from cuda_overhead.bench.model import Form
from cuda_overhead.output import Bar, Column, Document, Table, View, facts_in
from cuda_overhead.output.phrases import count, describe_setting, share, times
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns

_SYMBOLS = 3
_IN_A_BAR = 5
_APPROXIMATE = (
    "Figures are per iteration. A part's time is its share of the whole time, and so approximate."
)


def _part(name: str, own: Breakdown, other: Breakdown | None) -> Record:
    part = own.parts.get(name, Part())
    whole = own.instructions
    symbols = (part if name in own.parts or not other else other.parts[name]).symbols
    record = {
        "name": name,
        "instructions": whole and round(part.instructions, 1),
        "calls": round(part.calls, 2),
        "share": whole and part.instructions / whole,
        "ns": whole and own.ns * part.instructions / whole,
        "symbols": [symbol for symbol, _ in symbols.most_common(_SYMBOLS)],
    }
    if other:
        record["against_instructions"] = whole and round(
            other.parts.get(name, Part()).instructions, 1
        )
    return record


def _change(part: Record) -> float:
    return float((part["instructions"] or 0) - (part.get("against_instructions") or 0))


def case_record(
    form: Form, own: Breakdown | None, other: Breakdown | None, reason: str | None
) -> Record:
    names = {**own.parts, **(other.parts if other else {})} if own else {}
    parts = [_part(name, own, other) for name in names] if own else []
    record = {
        "id": form.case,
        "via": form.route,
        "instructions": own and own.instructions,
        "python_ns": own and own.ns,
        "reason": reason,
        "parts": sorted(parts, key=lambda part: -abs(_change(part))),
    }
    if own and other:
        record |= {"against_instructions": other.instructions, "why": why_changed(other, own)}
    return record


def _title(case: Record) -> str:
    whole = [
        case["instructions"] and f"{count(case['instructions'])} instructions",
        format_ns(case["python_ns"]),
    ]
    against = case.get("against_instructions") and f"against {count(case['against_instructions'])}"
    text = f"{Form(case['id'], case['via'])}: {', '.join(filter(None, [*whole, against]))}"
    return f"{text}. {case['why']}" if case.get("why") else text


def _table(case: Record) -> Table:
    columns = [
        Column("part", "name"),
        Column("instructions", "instructions", count),
        Column("against", "against_instructions", count),
        Column(
            "change",
            lambda p: None if p.get("against_instructions") is None else round(_change(p)),
            "{:+,}".format,
        ),
        Column("share", "share", share),
        Column("calls", lambda part: part["calls"] or None, "{:g}".format),
        *times(("time", "ns")),
        Column("in C", lambda part: ", ".join(symbol[:40] for symbol in part["symbols"])),
    ]
    return Table(columns, case["parts"], _title(case)).without_empty_columns()


def explain_document(
    cases: Sequence[Record], settings: Sequence[Mapping[str, str]], against: str | None
) -> Document:
    warnings = list(dict.fromkeys(each["warning"] for each in settings if "warning" in each))
    heading = [f"Driver: host. {describe_setting(settings[0])}"]
    if against:
        heading.append(f"Against {against}: {describe_setting(settings[1])}")
    heading += [_APPROXIMATE, *(f"Warning: {warning}" for warning in warnings)]
    heading += [f"{Form(c['id'], c['via'])}: {c['reason']}" for c in cases if c["reason"]]
    lacking = any(case["python_ns"] and not case["instructions"] for case in cases)
    facts = {
        "driver": "host",
        "cuda_bindings_version": settings[0].get("cuda_bindings_version"),
        "against": against,
        "warnings": warnings,
    }
    flat = [{"id": c["id"], "via": c["via"], **part} for c in cases for part in c["parts"]]
    tables = list(map(_table, cases))
    return Document(heading, tables, NO_VALGRIND * lacking, facts, "cases", cases, ["driver"], flat)


def bar_of(case: Record) -> Bar:
    parts = sorted((p for p in case["parts"] if p["share"]), key=lambda part: -part["share"])
    pieces = [(str(p["name"]), float(p["share"])) for p in parts[:_IN_A_BAR] if p["share"] > 0.005]
    rest = 1 - sum(part for _, part in pieces)
    if pieces and rest > 0.005:
        pieces.append(("the rest", rest))
    return Bar(_title(case), pieces)


def explain_view(data: Record) -> View:
    bars = [bar_of(case) for case in data["cases"] if case["instructions"]]
    parts = [{"case": str(Form(c["id"], c["via"])), **p} for c in data["cases"] for p in c["parts"]]
    columns = [
        Column("case", "case"),
        Column("part", "name"),
        Column("instructions", "instructions", count),
    ]
    columns += [
        Column("against", "against_instructions", count),
        Column("calls", "calls", "{:g}".format),
    ]
    text = "Where the instructions of one iteration go."
    return View("Breakdowns", text, facts_in(data), [Table(columns, parts, "Parts")], bars=bars)


def speedscope(breakdowns: Mapping[Form, Breakdown]) -> bytes:
    """The stacks of each case, in the format of speedscope."""
    frames: dict[tuple[str, str], int] = {}
    profiles = []
    for form, found in breakdowns.items():
        stacks = {
            stack: cost.instructions
            for stack, cost in found.stacks.items()
            if cost.instructions > 0
        }
        samples = [
            [frames.setdefault((s, lib.rpartition("/")[2]), len(frames)) for s, lib in stack]
            for stack in stacks
        ]
        profile = {"type": "sampled", "name": str(form), "unit": "none", "startValue": 0}
        profiles.append(
            profile
            | {"endValue": sum(stacks.values()), "samples": samples, "weights": [*stacks.values()]}
        )
    shared = {"frames": [{"name": symbol, "file": library} for symbol, library in frames]}
    schema = "https://www.speedscope.app/file-format-schema.json"
    return json.dumps({"$schema": schema, "shared": shared, "profiles": profiles}).encode()
