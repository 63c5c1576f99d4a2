"""What the page says about a census, a diff, a sweep or a trace."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from cuda_overhead.analysis.comparison import Row
from cuda_overhead.errors import InputError
from cuda_overhead.report.page import charts
from cuda_overhead.report.page.inputs import Document
from cuda_overhead.report.page.runs import CASE_FIELDS, answer, case_record
from cuda_overhead.report.page.tables import (
    Field,
    Table,
    changes,
    count,
    seconds,
    share,
    table,
    times,
)
from cuda_overhead.report.traces import ESTIMATE
from cuda_overhead.report.verdicts import describe_setting
from cuda_overhead.units import format_ns, format_target

Data = Mapping[str, Any]
_VERDICT, _REASON, _COUNT = (
    Field("verdict", "verdict"),
    Field("reason", "reason"),
    Field("count", "count", count),
)
_RESOURCES = [
    *(
        Field(key.removesuffix("_bytes").replace("_", " "), key, count)
        for key in ("registers", "shared_bytes", "stack_bytes", "spill_store_bytes")
    ),
    Field("occupancy", "occupancy", share),
    Field("events a second", "throughput", count),
    Field("reciprocal", "rec_throughput", seconds),
    Field("latency", "latency", seconds),
]
_HISTORY_LINES = 5


@dataclass(frozen=True)
class View:
    title: str
    answer: str
    facts: list[str]
    tables: list[Table]
    chart: charts.LineChart | None = None


def _facts(data: Data) -> list[str]:
    driver = {"host": "Driver: host. No figure here is a GPU's.", "gpu": "Driver: gpu."}
    return [
        driver.get(data.get("driver") or "", ""),
        describe_setting(data),
        *map(str, data.get("warnings", [])),
    ]


def _census(data: Data, limit: int) -> View:
    rows = data["functions"]
    timed, over = (
        sum(r["overhead_ns"] is not None for r in rows),
        sum(r["verdict"] == "over" for r in rows),
    )
    text = (
        f"Of {timed} driver functions timed with minimal arguments, {over} miss the target of "
        f"{format_target(data['target_ns'])}."
    )
    columns = [
        Field("function", "name"),
        *times("overhead", "overhead_ns"),
        _VERDICT,
        Field("arguments", "arguments"),
        _REASON,
    ]
    title = "Census of cuda.bindings._v2" if data.get("via") == "v2" else "Census"
    return View(title, text, _facts(data), [table("Functions", columns, rows, limit)])


def _diff(data: Data, limit: int) -> View:
    counts = Counter(row["verdict"] for row in data["cases"])
    base, head = (
        data.get(role, {}).get("cuda_bindings_version") or role.upper() for role in ("base", "head")
    )
    text = f"From {base} to {head}, by {data['metric']}: " + ", ".join(
        f"{n} {name}" for name, n in counts.items()
    )
    show = format_ns if data["metric"] == "time" else count
    columns = [Field("case", "id"), Field("BASE", "base", show), Field("HEAD", "head", show)]
    columns += [Field("less the C++ twin", "less_twin"), *changes("change", "low", "high")]
    columns += [_VERDICT, _REASON]
    rows = sorted(data["cases"], key=lambda row: -(row["change"] or 0))
    return View("Diff", f"{text}.", _facts(data), [table("Changes", columns, rows, limit)])


def _verdicts(data: Data, limit: int) -> View:
    rows = [Row(**{f.name: r[f.name] for f in fields(Row) if f.name in r}) for r in data["cases"]]
    records = list(map(case_record, rows))
    return View(
        "Verdicts",
        answer(rows, data["target_ns"]),
        _facts(data),
        [table("Cases", CASE_FIELDS, records, limit)],
    )


def _trace(data: Data, limit: int) -> View:
    columns = [
        Field("range", "path"),
        _COUNT,
        *times("CPU", "cpu_ns", "GPU", "gpu_ns", "GPU busy", "gpu_busy_ns"),
    ]
    columns += [Field("idle", "idle_share", share), *times("median kernel", "median_kernel_ns")]
    columns.append(Field("waits for the CPU", "waits_for_cpu"))
    totals = [Field("name", "name"), _COUNT, *times("total", "total_ns", "median", "median_ns")]
    costs = [
        Field("call", "name"),
        _COUNT,
        *times("from", "low_ns", "to", "high_ns"),
        Field("source", "source"),
    ]
    tables = [
        table("Ranges", columns, sorted(data["ranges"], key=lambda row: -row["cpu_ns"]), limit),
        table("API calls", totals, data["calls"], limit),
        table("Kernels", totals, data["kernels"], limit),
        table(ESTIMATE, costs, data.get("binding_cost", {}).get("calls", []), limit),
    ]
    return View("Trace", str(data["conclusion"]), _facts(data), tables)


def _traced_cases(data: Data, limit: int) -> View:
    columns = [Field("case", "id"), Field("side", "side")]
    columns += [
        *times(
            "in driver calls",
            "in_calls_ns",
            "between calls",
            "between_calls_ns",
            "GPU busy",
            "gpu_busy_ns",
        ),
        _REASON,
    ]
    text = "These times per iteration include what tracing adds, so they are no overheads."
    return View("Traced cases", text, _facts(data), [table("Cases", columns, data["cases"], limit)])


def _kernels(data: Data, limit: int) -> View:
    rows = data.get("kernels") or data["rows"]
    rows = [
        r | {"name": r["kernel"], "arch": f"sm_{r['cc']:.0f}"} if "cc" in r else r for r in rows
    ]
    columns = [
        Field("kernel", "name"),
        Field("arch", "arch"),
        *_RESOURCES,
        Field("commit", "commit"),
        _REASON,
    ]
    text = f"Figures for {len({row['name'] for row in rows} - {''})} kernels."
    return View("Kernels", text, [], [table("Kernels", columns, rows, limit)])


def _history(rows: Sequence[Data], limit: int) -> View:
    """One machine's sweep. Ratios come from shared rounds, so only they are drawn."""
    measured = [row for row in rows if row["ratio"]]
    releases = sorted(
        {r["version"] for r in measured}, key=lambda v: list(map(int, re.findall(r"\d+", v)))
    )
    places = {
        version: round(100 * i / max(1, len(releases) - 1), 2) for i, version in enumerate(releases)
    }
    by_case: dict[str, dict[str, Data]] = {}
    for row in measured:
        by_case.setdefault(row["case"], {})[row["version"]] = row

    def spread(case: str) -> float:
        ratios = [row["ratio"] for row in by_case[case].values()]
        return math.log(max(ratios) / min(ratios))

    ranked = sorted(by_case, key=spread, reverse=True)
    leaders = {case.partition(".")[0]: None for case in ranked}
    drawn = [next(c for c in ranked if c.partition(".")[0] == area) for area in leaders][
        :_HISTORY_LINES
    ]
    lines = {
        case: [
            charts.Point(
                places[v],
                by_case[case][v]["ratio"],
                f"{case} in {v[1:]}: × {by_case[case][v]['ratio']:.2f}",
            )
            for v in releases
            if v in by_case[case]
        ]
        for case in drawn
    }
    ticks = [charts.Tick(place, version[1:]) for version, place in places.items()]
    chart = charts.line_chart(
        lines, ticks, 1, lambda y: f"× {y:g}" if y >= 1 else f"÷ {1 / y:g}", 2
    )
    records = [{"case": c, **{v: r["ratio"] for v, r in by_case[c].items()}} for c in ranked]
    columns = [Field("case", "case"), *(Field(v[1:], v, "{:.2f}".format) for v in releases)]
    failed = [
        Field("release", "version"),
        Field("case", "case"),
        Field("status", "status"),
        _REASON,
    ]
    tables = [
        table("Cost in each release, as a ratio to the anchor", columns, records, limit),
        table("Not measured", failed, [row for row in rows if not row["ratio"]], limit),
    ]
    changed = sum(spread(case) > math.log(1.25) for case in ranked)
    text = (
        f"Across {len(releases)} releases, {changed} of {len(ranked)} cases changed by more than "
        "a quarter."
    )
    last = (measured or rows)[-1]
    facts = _facts({"driver": last["driver"], "cpu_model_name": last["processor"]})
    facts.append(
        f"The chart has the case that changed most in each of {len(drawn)} areas, against "
        f"{last['anchor'][1:]}."
    )
    return View("History across releases", text, facts, tables, chart)


def views(document: Document, limit: int) -> list[View]:
    data = document.data
    try:
        if "rows" in data and not data["rows"]:
            raise InputError(f"{document.path} holds no rows. Run the sweep first.")
        if "rows" in data and "version" in data["rows"][0]:
            machines = dict.fromkeys(
                (row["machine"], row["driver"], row["python"]) for row in data["rows"]
            )
            return [
                _history(
                    [r for r in data["rows"] if (r["machine"], r["driver"], r["python"]) == m],
                    limit,
                )
                for m in machines
            ]
        for key, build in (
            ("functions", _census),
            ("metric", _diff),
            ("ranges", _trace),
            ("folder", _traced_cases),
            ("paired", _verdicts),
            ("kernels", _kernels),
            ("rows", _kernels),
        ):
            if key in data:
                return [build(data, limit)]
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"cannot read {document.path}: it is not as cuda-overhead writes it ({error!r}). "
            "Save it again."
        ) from None
    raise InputError(f"{document.path} holds no measurement that a report shows. Leave it out.")
