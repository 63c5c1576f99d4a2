"""The answer of a run: what misses the target, by CUDA function, and what was seen to help."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cuda_overhead.bench.model import BINDINGS, Form, Row
from cuda_overhead.bench.results.comparison import Comparison
from cuda_overhead.bench.routes import routes
from cuda_overhead.host.calls import kind_of_call
from cuda_overhead.support.units import format_ns, format_target

NO_REMEDY = "no known remedy"


class Miss(NamedTuple):
    function: str
    cases: int
    worst: str
    overhead_ns: float
    remedy: str
    gain_ns: float | None


def judged_ns(row: Row) -> float:
    return (row.overhead_ns if row.sustained_ns is None else row.sustained_ns) or 0


def _remedy(row: Row, rows: Sequence[Row]) -> tuple[str, float] | None:
    """Its faster case, its framework's fast form or its fastest route, as this run timed them."""
    named = [other for other in rows if other.form == Form(row.faster or "")]
    routed = [
        other
        for other in rows
        if other.id == row.id and other.via not in (row.via, "capi", "pybind11")
    ]
    fast_form = [other for other in routed if routes()[other.via].beside == row.via]
    for others in named, fast_form, routed:
        timed = [
            other
            for other in others
            if other.python_ns and other.python_ns < 0.9 * (row.python_ns or 0)
        ]
        if best := min(timed, key=lambda other: other.python_ns or 0, default=None):
            how = f"do as {best.id}" if others is named else f"go via {best.via}"
            return how, (row.python_ns or 0) - (best.python_ns or 0)
    return None


def _miss(function: str, over: Sequence[Row], rows: Sequence[Row]) -> Miss:
    remedies = ((row, found) for row in over if (found := _remedy(row, rows)))
    lacking = f"{NO_REMEDY} in this run" if any(row.faster for row in over) else NO_REMEDY
    row, (remedy, gain) = next(remedies, (over[0], (lacking, None)))
    remedy = remedy if row is over[0] else f"for {row.id}, {remedy}"
    return Miss(function, len(over), over[0].id, judged_ns(over[0]), remedy, gain)


def misses(found: Comparison) -> list[Miss]:
    """The worst first."""
    groups = defaultdict(list)
    for row in sorted(found.rows, key=lambda row: -judged_ns(row)):
        if row.verdict == "over":
            made = [
                n for n in re.findall(r"cu\w+", row.calls_made or "") if kind_of_call(n) == "launch"
            ]
            function = " + ".join(dict.fromkeys(made or found.functions.get(row.id, ()))) or row.id
            groups[function if row.via == BINDINGS else f"{function} via {row.via}"].append(row)
    return [_miss(function, over, found.rows) for function, over in groups.items()]


def headline(found: Comparison) -> str:
    verdicts = [row.verdict for row in found.rows if row.overhead_ns is not None]
    target = f"the target of {format_target(found.target_ns)} a call"
    if budgets := sum(bool(row.budget) for row in found.rows):
        target = "their budget" if budgets == len(verdicts) else f"their budget, or else {target}"
    over = verdicts.count("over")
    undecided = verdicts.count("inconclusive")
    if len(verdicts) == undecided:
        return f"No case could be judged against {target.replace('their', 'its')}."
    rest = f" {undecided} more {'is' if undecided == 1 else 'are'} undecided." if undecided else ""
    if not over:
        within = verdicts.count("within")
        return f"No case misses {target.replace('their', 'its')}: {within} within it.{rest}"
    worst = max((row for row in found.rows if row.verdict == "over"), key=judged_ns)
    figure = f"{'adds' if worst.baseline else 'takes'} {format_ns(judged_ns(worst))}"
    return f"{over} of {len(verdicts)} cases miss {target}. The worst {figure}.{rest}"
