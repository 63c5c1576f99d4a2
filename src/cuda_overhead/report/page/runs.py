"""What the page says about one run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from cuda_overhead.analysis.comparison import Comparison, Row
from cuda_overhead.naming import BINDINGS, ROUTES, with_route
from cuda_overhead.report.page import charts
from cuda_overhead.report.page.inputs import Run
from cuda_overhead.report.page.tables import Field, Table, count, table, times
from cuda_overhead.report.verdicts import describe_driver, describe_setting, note
from cuda_overhead.results.model import Result
from cuda_overhead.units import format_ns, format_target

CASE_FIELDS = [
    Field("case", "name"),
    Field("calls", "calls", count),
    *times(
        "C++",
        "cpp_ns",
        "other baseline",
        "other_ns",
        "Python",
        "python_ns",
        "overhead",
        "overhead_ns",
        "low",
        "low_ns",
        "high",
        "high_ns",
    ),
    Field("verdict", "verdict"),
    Field("note", "note"),
]
_LAUNCH_SERIES = {
    "pointers, packed on each call": {
        1: "launch.launch_small_kernel",
        **{n: f"launch.launch_{n}_args" for n in (16, 256, 512)},
    },
    **{
        f"mixed, as {title}": {n: f"launch_mixed.launch_{n}_{form}" for n in (1, 4, 8)}
        for form, title in (
            ("numbers", "Python numbers"),
            ("ctypes", "ctypes values"),
            ("numpy", "NumPy scalars"),
        )
    },
    "pre-packed": {
        **{n: f"launch_mixed.launch_{n}_pre_packed" for n in (1, 4, 8)},
        **{n: f"launch.launch_{n}_args_pre_packed" for n in (16, 256, 512)},
    },
}


class Source(NamedTuple):
    hash: str
    python: str
    cpp: str


@dataclass(frozen=True)
class Detail:
    row: Row
    name: str
    histograms: dict[str, charts.Histogram]
    source: Source | None  # only if it is what was measured
    faster: Row | None


@dataclass(frozen=True)
class RunView:
    name: str
    answer: str
    facts: list[str]
    warnings: list[str]
    chart: charts.DotChart | None
    table: Table
    details: list[Detail]
    launches: charts.LineChart | None
    routes: charts.DotChart | None
    route_facts: dict[str, object]


def case_record(row: Row) -> dict[str, object]:
    other = None if row.baseline == "cpp" else row.baseline_ns
    return asdict(row) | {"name": with_route(row.id, row.via), "note": note(row), "other_ns": other}


def answer(rows: Sequence[Row], target_ns: float) -> str:
    judged = [row for row in rows if row.overhead_ns is not None and row.baseline == "cpp"]
    within, over = ([row for row in judged if row.verdict == name] for name in ("within", "over"))
    target = format_target(target_ns)
    if not within and not over:
        return f"No case could be judged beside C++, against the target of {target} a call."
    text = f"Python adds less than {target} a call in {len(within)} of {len(judged)} cases"
    if over:
        worst = format_ns(max((row.overhead_ns or 0) / (row.calls or 1) for row in over))
        text += f", and up to {worst} in the {len(over)} over that target"
    undecided = len(judged) - len(within) - len(over)
    return text + (f" ({undecided} undecided)." if undecided else ".")


def _launch_chart(found: Comparison) -> charts.LineChart | None:
    costs = {
        row.id: row.overhead_ns for row in found.rows if row.via == BINDINGS and row.overhead_ns
    }
    axis = charts.LogAxis([1, 512], 2)
    lines = {
        title: [
            charts.Point(axis.place(n), costs[case], f"{case}: {format_ns(costs[case])}")
            for n, case in cases.items()
            if case in costs
        ]
        for title, cases in _LAUNCH_SERIES.items()
    }
    ticks = [charts.Tick(axis.place(n), str(n)) for n in (1, 4, 8, 16, 64, 256, 512)]
    return charts.line_chart(lines, ticks, found.target_ns, format_target, 10)


def _detail(run: Run, row: Row, sources: Mapping[str, Source], by_id: Mapping[str, Row]) -> Detail:
    name = with_route(row.id, row.via)
    sides: list[tuple[str, Result | None, str]] = [
        ("Python", run.python, name),
        ("C++", run.cpp, row.id),
    ]
    series = {title: r.series[key] for title, r, key in sides if r and key in r.series}
    histograms = {
        title: charts.histogram([value for part in own.nanoseconds() for value in part])
        for title, own in series.items()
    }
    source = sources.get(name)
    measured = source and source.hash in (own.source_hash for own in series.values())
    return Detail(row, name, histograms, source if measured else None, by_id.get(row.faster or ""))


def run_view(run: Run, sources: Mapping[str, Source], limit: int) -> RunView:
    found = run.comparison
    ranked = sorted(found.rows, key=lambda row: (row.verdict != "over", -(row.overhead_ns or 0)))
    ranked.sort(key=lambda row: (row.low_ns or 0) < 0)  # an overhead lost in noise is no large one
    plain = [row for row in ranked if row.via == BINDINGS]
    routed = {row.id for row in found.rows if row.via != BINDINGS and row.overhead_ns is not None}
    by_cost = sorted(plain, key=lambda row: -(row.overhead_ns or 0))
    by_id = {row.id: row for row in plain}
    records = list(map(case_record, ranked))
    return RunView(
        run.name,
        answer(plain or ranked, found.target_ns),
        [describe_driver(found.driver, found.metadata), describe_setting(found.metadata)],
        found.warnings,
        charts.dot_chart(by_cost[:limit], found.target_ns),
        table("Cases", CASE_FIELDS, records, limit),
        [
            _detail(run, row, sources, by_id)
            for row in ranked[:limit]
            if row.python_ns or row.cpp_ns
        ],
        _launch_chart(found),
        charts.dot_chart([row for row in found.rows if row.id in routed][:limit], found.target_ns),
        {
            name: found.metadata[key]
            for name in ROUTES
            if (key := f"route_{name}") in found.metadata
        },
    )
