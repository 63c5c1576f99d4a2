"""What is shown of a profile."""

from collections.abc import Sequence

import msgspec

from cuda_overhead.output import Column, Document, Table, View, facts_in
from cuda_overhead.output.phrases import count, share, times
from cuda_overhead.profiler.profile import Profile, parse_profile
from cuda_overhead.profiler.remedies import ADVICE
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns

_SHOWN, _LEAST_SHARE, _WIDTH = 15, 0.005, 48
FLOOR = (
    "Driver: host. These times are lower bounds: they leave out the host time of NVIDIA's driver, "
    "runtime and libraries."
)


def amount(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"


def _counted(value: float, one: str, many: str) -> str:
    return f"{amount(value)} {one if value == 1 else many}"


def _calls_and_launches(calls: float, launches: float) -> str:
    first = _counted(calls, "CUDA call", "CUDA calls")
    return f"{first} and {_counted(launches, 'launch', 'launches')}"


def _busy(ns: float, launches: float) -> list[str]:
    shortest = format_ns(ns / (launches or 1))
    text = f"A GPU waits for the host unless its work averages {shortest} a launch or more."
    return [text] if launches else []


def conclusion(profile: Profile) -> list[str]:
    phases = (
        f"Of the program's {format_ns(profile.wall_ns)}, imports took "
        f"{format_ns(profile.import_ns)} and compilation {format_ns(profile.compile_ns)}."
    )
    if profile.step_ns is None:
        calls = sum(line.calls for line in profile.lines)
        launches = sum(line.launches for line in profile.lines)
        rest = f"The rest takes {format_ns(profile.loop_ns)} on the host"
        return [
            f"{phases} {rest}, with {_calls_and_launches(calls, launches)}.",
            *_busy(profile.loop_ns, launches),
            *["For figures per step, name the step's function with --step."] * (not profile.step),
        ]
    launches = profile.launches_per_step or 0
    made = _calls_and_launches(profile.calls_per_step or 0, launches)
    return [
        f"A step takes {format_ns(profile.step_ns)} on the host, with {made}.",
        *_busy(profile.step_ns, launches),
        f"That is the mean of {_counted(profile.steps or 0, 'step', 'steps')}, after "
        f"{profile.warmup_steps:,} of warm-up. {phases}",
    ]


def _short(text: str) -> str:
    return text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"


def _lines_table(profile: Profile, rows: Sequence[Record]) -> Table:
    def calls(row: Record) -> str:
        most, *others = [*row["by_name"].items()] or [("", 0)]
        more = f", {amount(row['calls'] - most[1])} more" if others else ""
        return f"{amount(most[1])} {most[0]}{more}" if row["calls"] else ""

    columns = [
        Column("line", lambda row: f"{row['file']}:{row['line']}"),
        *times(("time", "time_ns")),
        Column("share", "share", share),
        Column("calls", calls),
        Column("remedy", "remedy"),
        *times(("saving", "saving_ns")),
        Column("source", lambda row: _short(row["source"])),
    ]
    title = "Lines" if profile.step_ns is None else "Lines, per step"
    title += (
        ""
        if len(rows) == len(profile.lines)
        else f": the {len(rows)} dearest of {len(profile.lines)}. JSON has all."
    )
    return Table(
        columns,
        rows,
        title,
        note=lambda row: row["remedy"] and f"{row['remedy']}: {ADVICE.get(row['remedy'], '')}",
        note_column=4,
    )


def _graph_sentence(profile: Profile) -> str:
    saving = profile.graph_saving_ns
    return (
        f"Capturing the step's launches in a graph would save {format_ns(saving)} a step."
        if saving
        else ""
    )


def profile_document(profile: Profile) -> Document:
    facts = msgspec.to_builtins(profile)
    rows = facts.pop("lines")
    most = max((row["calls"] for row in rows), default=0)
    dear = [row for row in rows if row["share"] >= _LEAST_SHARE or row["calls"] > most / 10]
    dear = (dear or rows)[:_SHOWN]
    heading = [*conclusion(profile), FLOOR]
    heading += [f"Warning: {text}" for text in filter(None, [profile.ended, *profile.warnings])]
    tables = [_lines_table(profile, dear)]
    in_csv = ["driver", "steps", "step_ns", "launches_per_step"]
    return Document(heading, tables, _graph_sentence(profile), facts, "lines", rows, in_csv)


def profile_view(data: Record) -> View:
    profile = parse_profile("a profile", data)
    data = msgspec.to_builtins(profile)
    calls = [Column("call", "name"), Column("count", "count", count)]
    tables = [
        _lines_table(profile, data["lines"]),
        Table(calls, data["calls"], "Calls of the whole program"),
    ]
    used = dict.fromkeys(line.remedy for line in profile.lines if line.remedy in ADVICE)
    facts = [*facts_in(data), FLOOR, profile.ended or "", _graph_sentence(profile)]
    facts += [f"{name}: {ADVICE[name]}" for name in used if name]
    return View(f"Profile of {profile.program}", " ".join(conclusion(profile)), facts, tables)
