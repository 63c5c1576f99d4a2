"""The reports of `run` and `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from cuda_overhead.analysis.comparison import Comparison, Row
from cuda_overhead.protocol import SIDE_NAMES, CaseInfo, Side
from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.results.model import Metadata
from cuda_overhead.units import format_ns, format_range, format_target

_TONES = {"within": "plain", "over": "bad", "failed": "bad", "inconclusive": "unsure"}
_VERSIONS = {"cuda_bindings_version": "cuda.bindings ", "python_version": "Python "}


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


def _verdict_line(row: Row) -> Line:
    times = map(format_ns, (row.cpp_ns, row.python_ns, row.overhead_ns))
    verdict = "over ◀" if row.verdict == "over" else row.verdict  # also stands out without colour
    cells = [row.id, _calls(row), *times, format_range(row.low_ns, row.high_ns), verdict]
    return Line(cells, row.reason, _TONES.get(row.verdict, "muted"))


def _one_side_line(row: Row, side: Side) -> Line:
    time = row.cpp_ns if side == "cpp" else row.python_ns
    if time is None:
        return Line(
            [row.id, _calls(row), row.verdict], row.reason, _TONES.get(row.verdict, "muted")
        )
    return Line([row.id, _calls(row), format_ns(time)])


def verdict_report(found: Comparison, only: Side | None = None) -> Report:
    """The table of verdicts, or of one side's times if `only` that side was measured."""
    metadata = found.metadata
    setting = [label + str(metadata[key]) for key, label in _VERSIONS.items() if key in metadata]
    setting += [str(metadata[key]) for key in ["cpu_model_name"] if key in metadata]
    heading = [describe_driver(found.driver, metadata)]
    heading += [", ".join(setting)] if setting else []
    columns = [Column("case"), Column("calls", True)]
    if only:
        columns.append(Column(SIDE_NAMES[only], True))
        lines = [_one_side_line(row, only) for row in found.rows]
        timed = cases_count(sum(line.reason is None for line in lines))
        summary = f"{timed} timed on one side. Verdicts need both: use `cuda-overhead compare`."
    else:
        heading.append(f"Target: {format_target(found.target_ns)} a call. Times are per iteration.")
        columns += [Column(title, True) for title in ("C++", "Python", "overhead", "95% interval")]
        columns.append(Column("verdict"))
        lines = [_verdict_line(row) for row in found.rows]
        counts = count_line(found.counts(), always=("within", "over", "inconclusive"))
        summary = f"{cases_count(len(lines))}: {counts}"
    facts = {
        "driver": found.driver,
        "target_ns": found.target_ns,
        "paired": found.paired,
        "warnings": found.warnings,
    }
    heading += [f"Warning: {warning}" for warning in found.warnings]
    records = [asdict(row) for row in found.rows]
    return Report(heading, columns, lines, summary, facts, "cases", records, list(facts)[:3])


def case_list_report(cases: Sequence[CaseInfo]) -> Report:
    lines = [Line([c.id, ", ".join(c.calls), "yes" if c.twin else "no"]) for c in cases]
    records = [
        {"id": c.id, "calls": len(c.calls), "functions": c.calls, "twin": c.twin} for c in cases
    ]
    columns = [Column("case"), Column("one iteration"), Column("C++ twin")]
    return Report([], columns, lines, cases_count(len(cases)), {}, "cases", records)
