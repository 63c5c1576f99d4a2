"""What the HTML page shows of one machine's sweep. Only ratios, from shared rounds, are drawn."""

from collections.abc import Mapping, Sequence

from packaging.version import Version

from cuda_overhead.gate.versions.changes import with_changes
from cuda_overhead.output import Column, Table, View, facts_in
from cuda_overhead.output.charts import LineChart, Point, Tick, line_chart
from cuda_overhead.output.phrases import REASON, STATUS
from cuda_overhead.support.records import Record

_LINES = 5


def _chart(
    ratios: Mapping[str, Mapping[str, float]], releases: Sequence[str], steps: Sequence[Record]
) -> LineChart | None:
    places = {v: round(100 * i / max(1, len(releases) - 1), 2) for i, v in enumerate(releases)}
    marks = {(r["case"], r["version"]): f", {r['changed']}. {r['why'] or ''}" for r in steps}
    lines = {
        case: [
            Point(
                places[v],
                own[v],
                f"{case} in {v[1:]}: × {own[v]:.2f}{marks.get((case, v), '')}",
                (case, v) in marks,
            )
            for v in releases
            if v in own
        ]
        for case, own in ratios.items()
    }
    ticks = [Tick(place, version[1:]) for version, place in places.items()]
    return line_chart(lines, ticks, 1, lambda y: f"× {y:g}" if y >= 1 else f"÷ {1 / y:g}", 2)


def history_view(rows: Sequence[Record]) -> View:
    measured = [row for row in rows if row["ratio"]]
    releases = sorted({row["version"] for row in measured}, key=Version)
    ratios: dict[str, dict[str, float]] = {}
    for row in measured:
        ratios.setdefault(row["case"], {})[row["version"]] = row["ratio"]
    spreads = {case: max(own.values()) / min(own.values()) for case, own in ratios.items()}
    ranked = sorted(ratios, key=lambda case: -spreads[case])
    leaders: dict[str, str] = {}
    for case in ranked:
        leaders.setdefault(case.partition(".")[0], case)
    drawn = list(leaders.values())[:_LINES]
    columns = [Column("case", "case"), *(Column(v[1:], v, "{:.2f}".format) for v in releases)]
    records = [{"case": case, **ratios[case]} for case in ranked]
    failed = [Column("release", "version"), Column("case", "case"), STATUS, REASON]
    steps = sorted(
        (r for r in with_changes(measured) if r["changed"]),
        key=lambda r: (Version(r["version"]), -spreads[r["case"]]),
    )
    stepped = [
        Column("case", "case"),
        Column("release", lambda r: r["version"][1:]),
        Column("changed", "changed"),
        Column("why", "why"),
    ]
    tables = [
        Table(stepped, steps, "Releases that differ from the one before"),
        Table(columns, records, "Cost in each release, as a ratio to the anchor"),
        Table(failed, [row for row in rows if not row["ratio"]], "Not measured"),
    ]
    text = (
        f"Across {len(releases)} releases, {sum(spread > 1.25 for spread in spreads.values())} of "
        f"{len(ranked)} cases changed by more than a quarter."
    )
    last = (measured or rows)[-1]
    facts = facts_in({"driver": last["driver"], "cpu_model_name": last["processor"]})
    facts.append(
        f"The chart has the case that changed most in each of {len(drawn)} areas, against "
        f"{last['anchor'][1:]}. A ring marks a release that differs from the one before."
    )
    chart = _chart({case: ratios[case] for case in drawn}, releases, steps)
    return View("History across releases", text, facts, tables, chart)
