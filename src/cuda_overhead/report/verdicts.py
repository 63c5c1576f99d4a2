"""The reports of `run` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby

from cuda_overhead.analysis.comparison import Comparison, Row
from cuda_overhead.naming import ROUTES, with_route
from cuda_overhead.protocol import SIDE_NAMES, CaseInfo, Side
from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.results.model import Metadata
from cuda_overhead.units import format_ns, format_range, format_target

TONES = {"within": "plain", "over": "bad", "failed": "bad", "inconclusive": "unsure"}
_SETTING = {
    "cuda_bindings_version": "cuda.bindings ",
    "bindings_commit": "commit ",
    "bindings_dirty": "uncommitted edits: ",
    "python_version": "Python ",
    "cpu_model_name": "",
}


def describe_driver(driver: str | None, metadata: Metadata) -> str:
    if driver == "host":
        why = metadata.get("driver_reason", "no reason is recorded")
        return f"Driver: host, because {why}. The C++ times are not a GPU's."
    if driver == "gpu":
        name, version = (metadata.get(key, "unknown") for key in ("gpu", "driver_version"))
        return f"Driver: gpu, {name}, CUDA {version}."
    return "Driver: unknown. The files do not both name the same one."


def count_line(counts: Mapping[str, int], always: Sequence[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count or name in always)


def cases_count(count: int) -> str:
    return f"{count} case{'' if count == 1 else 's'}"


def _calls(row: Row) -> str:
    return "" if row.calls is None else str(row.calls)


def show_verdict(verdict: str) -> str:
    return "over ◀" if verdict == "over" else verdict  # it also stands out without colour


def describe_setting(metadata: Mapping[str, object]) -> str:
    return ", ".join(
        f"{label}{metadata[key]}" for key, label in _SETTING.items() if key in metadata
    )


def note(row: Row) -> str | None:
    notes = [f"against {row.baseline}"] if row.baseline not in (None, "cpp") else []
    notes += [f"faster: {row.faster}"] if row.faster and row.verdict == "over" else []
    return "; ".join([*notes, *filter(None, [row.reason])]) or None


def _verdict_line(row: Row) -> Line:
    times = map(format_ns, (row.baseline_ns or row.cpp_ns, row.python_ns, row.overhead_ns))
    cells = [with_route(row.id, row.via), _calls(row), *times]
    cells += [format_range(row.low_ns, row.high_ns), show_verdict(row.verdict)]
    return Line(cells, note(row), TONES.get(row.verdict, "muted"))


def _one_side_line(row: Row, side: Side) -> Line:
    time = row.cpp_ns if side == "cpp" else row.python_ns
    cells = [with_route(row.id, row.via), _calls(row)]
    if time is None:
        return Line([*cells, row.verdict], row.reason, TONES.get(row.verdict, "muted"))
    return Line([*cells, format_ns(time)])


def verdict_report(found: Comparison, only: Side | None = None) -> Report:
    """The table of verdicts, or of one side's times if `only` that side was measured."""
    metadata = found.metadata
    routes = {name: metadata[key] for name in ROUTES if (key := f"route_{name}") in metadata}
    heading = [describe_driver(found.driver, metadata), *filter(None, [describe_setting(metadata)])]
    heading += [f"Via {name}: {facts}." for name, facts in routes.items()]
    columns = [Column("case"), Column("calls", True)]
    if only:
        columns.append(Column(SIDE_NAMES[only], True))
        lines = [_one_side_line(row, only) for row in found.rows]
        timed = cases_count(sum(line.reason is None for line in lines))
        summary = f"{timed} timed on one side. Verdicts need both: use `cuda-overhead compare`."
    else:
        heading.append(f"Target: {format_target(found.target_ns)} a call. Times are per iteration.")
        base = "C++" if all(row.baseline in (None, "cpp") for row in found.rows) else "baseline"
        columns += [Column(title, True) for title in (base, "Python", "overhead", "95% interval")]
        columns.append(Column("verdict"))
        lines = [_verdict_line(row) for row in found.rows]
        counts = count_line(found.counts(), always=("within", "over", "inconclusive"))
        summary = f"{cases_count(len(lines))}: {counts}"
    facts = {
        "driver": found.driver,
        "target_ns": found.target_ns,
        "paired": found.paired,
        "warnings": found.warnings,
        "routes": routes,
    }
    heading += [f"Warning: {warning}" for warning in found.warnings]
    records = [asdict(row) for row in found.rows]
    return Report(heading, columns, lines, summary, facts, "cases", records, list(facts)[:3])


def _describe_calls(calls: Sequence[str]) -> str:
    runs = [(len(list(same)), name or "call") for name, same in groupby(calls)]
    return ", ".join(name if count == 1 else f"{count} × {name}" for count, name in runs)


def case_list_report(cases: Sequence[CaseInfo]) -> Report:
    lines = [Line([c.id, _describe_calls(c.calls), "yes" if c.twin else "no"]) for c in cases]
    records = [
        {"id": c.id, "calls": len(c.calls), "functions": c.calls, "twin": c.twin} for c in cases
    ]
    columns = [Column("case"), Column("one iteration"), Column("C++ twin")]
    return Report([], columns, lines, cases_count(len(cases)), {}, "cases", records)
