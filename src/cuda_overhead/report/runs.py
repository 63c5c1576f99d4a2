"""What the page says about one run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import partial

from cuda_overhead.bench.model import BINDINGS, Form, Row, Source
from cuda_overhead.bench.results.comparison import Comparison
from cuda_overhead.bench.results.document import (
    BUDGET,
    CASE_NAME,
    SUSTAINED,
    describe_driver,
    is_negative,
    misses_table,
    note,
    route_facts,
    timed_cases,
)
from cuda_overhead.bench.routes import routes
from cuda_overhead.output import Bar, Column, Table, View, facts_in
from cuda_overhead.output.charts import LineChart, LogAxis, Point, Tick, line_chart
from cuda_overhead.output.phrases import VERDICT, count, describe_setting, times
from cuda_overhead.report import charts
from cuda_overhead.report.inputs import SavedRun
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_ns, format_target


def _unless_negative(key: str, row: Record) -> float | None:
    return None if is_negative(row) else row[key]


_COLUMNS = [
    CASE_NAME,
    Column("calls", "calls", count),
    *times(
        ("C++", "cpp_ns"),
        ("other baseline", lambda r: None if r["baseline"] == "cpp" else r["baseline_ns"]),
    ),
    *times(
        ("Python", "python_ns"),
        *(
            (title, partial(_unless_negative, f"{title}_ns"))
            for title in ("overhead", "low", "high")
        ),
    ),
    SUSTAINED,
    BUDGET,
    VERDICT,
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
_ON_A_SHEET = 12
_ONE_POINTER = "launch.launch_small_kernel"
_TORCH = {
    "torch.add": "torch.add",
    "torch.add_out": "torch.add with out=",
    "torch.linear": "nn.Linear",
    "torch.three_replayed": "3 operations, graph replay",
    "torch.three_eager": "3 operations, eager",
    "torch.three_compiled": "3 operations, torch.compile",
}


def _table(rows: Sequence[Row]) -> Table:
    records = list(map(asdict, rows))
    timed = timed_cases(records)
    return Table([*_COLUMNS, Column("note", partial(note, timed=timed))], records, "Cases")


def verdicts_view(data: Record) -> View:
    rows = [Row(**{f.name: r[f.name] for f in fields(Row) if f.name in r}) for r in data["cases"]]
    return View("Verdicts", answer(rows, data["target_ns"]), facts_in(data), [_table(rows)])


def answer(rows: Sequence[Row], target_ns: float) -> str:
    judged = [row for row in rows if row.overhead_ns is not None and row.baseline == "cpp"]
    within = [row for row in judged if row.verdict == "within"]
    over = [row for row in judged if row.verdict == "over"]
    target = format_target(target_ns)
    if not within and not over:
        return f"No case could be judged beside C++, against the target of {target} a call."
    text = f"Python adds less than {target} a call in {len(within)} of {len(judged)} cases"
    if over:
        worst = format_ns(
            max((row.sustained_ns or row.overhead_ns or 0) / (row.calls or 1) for row in over)
        )
        text += f", and up to {worst} in the {len(over)} over that target"
    undecided = len(judged) - len(within) - len(over)
    return text + (f" ({undecided} undecided)." if undecided else ".")


def _launch_chart(found: Comparison) -> LineChart | None:
    costs = {
        row.id: row.overhead_ns for row in found.rows if row.via == BINDINGS and row.overhead_ns
    }
    axis = LogAxis([1, 512], 2)
    lines = {
        title: [
            Point(axis.place(n), costs[case], f"{case}: {format_ns(costs[case])}")
            for n, case in cases.items()
            if case in costs
        ]
        for title, cases in _LAUNCH_SERIES.items()
    }
    ticks = [Tick(axis.place(n), str(n)) for n in (1, 4, 8, 16, 64, 256, 512)]
    return line_chart(lines, ticks, found.target_ns, format_target, 10)


def _launch_time_chart(found: Comparison) -> charts.DotChart | None:
    """The whole time of one launch, from C++ up to torch.compile."""
    timed = [row for row in found.rows if row.python_ns]
    if not any(row.id in _TORCH or routes()[row.via].framework for row in timed):
        return None
    launches = [row for row in timed if row.id == _ONE_POINTER]
    steps = [("C++", row.cpp_ns, "no-twin") for row in launches[:1]]
    steps += [(row.via, row.python_ns, row.verdict) for row in launches]
    steps += [(_TORCH[row.id], row.python_ns, "no-twin") for row in timed if row.id in _TORCH]
    rows = [Row(name, overhead_ns=ns, verdict=verdict) for name, ns, verdict in steps]
    return charts.dot_chart(sorted(rows, key=lambda row: row.overhead_ns or 0), found.target_ns)


def _detail(
    run: SavedRun, row: Row, sources: Mapping[Form, Source], by_id: Mapping[str, Row]
) -> Record:
    held = [("Python", run.python, row.form), ("C++", run.cpp, Form(row.id))]
    series = {title: r.series[key] for title, r, key in held if r and key in r.series}
    histograms = {title: charts.histogram(own) for title, own in series.items()}
    source = sources.get(row.form)
    measured = source and source.hash in (own.source_hash for own in series.values())
    faster = by_id.get(row.faster or "")
    return {
        "row": row,
        "histograms": histograms,
        "source": measured and source,
        "faster": faster,
        "note": note(asdict(row), ()) if is_negative(asdict(row)) else None,
    }


def _as_judged(row: Row) -> Row:
    """Return the row with the figure that its verdict is by, which charts and rankings show."""
    if row.sustained_ns is None:
        return row
    row = replace(row, low_ns=row.sustained_low_ns, high_ns=row.sustained_high_ns)
    return replace(row, overhead_ns=row.sustained_ns)


def run_view(
    run: SavedRun, sources: Mapping[Form, Source], bars: Mapping[Form, Bar], limit: int
) -> Record:
    given = {row.form: row for row in run.comparison.rows}
    found = replace(run.comparison, rows=list(map(_as_judged, given.values())))
    ranked = sorted(found.rows, key=lambda row: (row.verdict != "over", -(row.overhead_ns or 0)))
    ranked.sort(key=lambda row: (row.low_ns or 0) < 0)  # an overhead lost in noise is no large one
    plain = [row for row in ranked if row.via == BINDINGS]
    routed = {row.id for row in found.rows if row.via != BINDINGS and row.overhead_ns is not None}
    by_cost = sorted(plain, key=lambda row: -(row.overhead_ns or 0))
    by_id = {row.id: row for row in plain}
    timed = [row for row in ranked[:limit] if row.python_ns or row.cpp_ns]
    explained = [bars[row.form] for row in ranked if row.verdict == "over" and row.form in bars]
    return {
        "name": run.name,
        "answer": answer(plain or ranked, found.target_ns),
        "facts": [describe_driver(found.driver, found.metadata), describe_setting(found.metadata)],
        "misses": misses_table(run.comparison, _ON_A_SHEET),
        "bars": explained[:limit],
        "warnings": found.warnings,
        "chart": charts.dot_chart(by_cost[:limit], found.target_ns),
        "table": _table([given[row.form] for row in ranked]),
        "details": [_detail(run, row, sources, by_id) for row in timed],
        "ladder": _launch_time_chart(found),
        "launches": _launch_chart(found),
        "routes": charts.dot_chart(
            [r for r in found.rows if r.id in routed][:limit], found.target_ns
        ),
        "route_facts": route_facts(found.metadata),
    }
