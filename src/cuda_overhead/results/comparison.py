"""A row with a verdict for each case in a pair of results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_overhead.model import BINDINGS, Form, Metadata, Result, Row, Series, sources_differ
from cuda_overhead.results import caveats
from cuda_overhead.stats.estimate import estimate, pooled_quiet_cost
from cuda_overhead.stats.verdict import DEFAULT_TARGET_NS, judge
from cuda_overhead.support.routes import routes


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    target_ns: float
    paired: bool
    driver: str | None  # None if the files do not say, or differ
    metadata: Metadata
    warnings: list[str]
    objection: str | None = None  # why the files' differences are no overheads


def check_failure(verdicts: Sequence[str]) -> str | None:
    """Why --check fails, if it does."""
    if over := verdicts.count("over"):
        return f"{over} of {len(verdicts)} over the target"
    if failed := verdicts.count("failed"):
        return f"{failed} of {len(verdicts)} failed"
    return None if "within" in verdicts else "no row was decided"


def compare(cpp: Result | None, python: Result | None, target_ns: float | None) -> Comparison:
    """Judge `python` against `cpp`. With one of them, the rows hold only its times."""
    warnings, objection = [], None
    if cpp and python and (cpp.text("side"), python.text("side")) == ("python", "cpp"):
        cpp, python = python, cpp
        warnings.append("The files are swapped, so they were read the other way round.")
    given = [result for result in (python, cpp) if result]
    target = target_ns or given[0].positive("target_ns") or DEFAULT_TARGET_NS
    paired = bool(cpp and python and _same_run(cpp, python))
    names = {*given[0].series, *given[0].unmeasured}
    if cpp and python:
        names |= {*cpp.series, *cpp.unmeasured} - caveats.shared_names(python)
    ordered = sorted(names, key=lambda form: (form.case, list(routes()).index(form.route)))
    rows = [_row(form, cpp, python, paired, target) for form in ordered]
    warnings += filter(None, [given[0].text("warning")])
    warnings += [f"{name}: {s.warning}." for name, s in given[0].series.items() if s.warning]
    if cpp and python:
        warnings += caveats.warnings(cpp, python, paired)
        objection = caveats.objection(cpp, python, [(row.cpp_ns, row.python_ns) for row in rows])
        if objection:
            warnings.append(objection.warning)
            rows = [_withhold(row, objection.reason) for row in rows]
    driver = caveats.shared_driver(given)
    reason = objection.reason if objection else None
    return Comparison(rows, target, paired, driver, given[0].metadata, warnings, reason)


def _same_run(cpp: Result, python: Result) -> bool:
    return (
        cpp.text("run_id") is not None
        and cpp.text("run_id") == python.text("run_id")
        and cpp.text("method") == python.text("method") == "interleaved"
        # `pyperf convert` can drop rounds from one file.
        and all(
            _numbers(series) == _numbers(twin)
            for name, series in python.series.items()
            if (twin := cpp.series.get(Form(name.case)))
        )
    )


def _numbers(series: Series) -> list[int | None]:
    return [round_.number for round_ in series.rounds]


def _withhold(row: Row, reason: str) -> Row:
    return row if row.overhead_ns is None else replace(row, verdict="inconclusive", reason=reason)


def _row(form: Form, cpp: Result | None, python: Result | None, paired: bool, target: float) -> Row:
    own = python.series.get(form) if python else None
    twin = cpp.series.get(Form(form.case)) if cpp else None
    cpp_ns, python_ns = (pooled_quiet_cost(s.nanoseconds()) if s else None for s in (twin, own))
    calls = next((s.calls for s in (own, twin) if s and s.calls is not None), None)
    row = Row(*form, None, calls, cpp_ns, python_ns, faster=own.faster if own else None)
    if python and own and own.baseline:
        row = replace(row, baseline=own.baseline)
        if not (other := python.series.get(Form(own.baseline))):
            return replace(row, reason="its baseline was not measured")
        together = python.text("method") == "interleaved" and _numbers(other) == _numbers(own)
        return _judged(row, other, own, together, target)
    if not (twin and own):
        return _lone_row(row, cpp, python)
    row = _judged(replace(row, baseline="cpp"), twin, own, paired, target)
    if form.route == BINDINGS and sources_differ(twin, own):
        return _withhold(row, "the case was edited between the two runs. Measure both sides again")
    return row


def _judged(row: Row, baseline: Series, own: Series, paired: bool, target: float) -> Row:
    found = estimate(baseline.nanoseconds(), own.nanoseconds(), paired)
    verdict, reason = judge(found, row.calls or 1, target)
    low, high = found.interval or (None, None)
    row = replace(row, baseline_ns=found.baseline_ns, overhead_ns=found.overhead_ns)
    row = replace(row, low_ns=low, high_ns=high, verdict=verdict, reason=reason)
    if row.baseline == "cpp" and high is not None and high < -0.05 * found.baseline_ns - 10:
        return _withhold(row, "Python is clearly faster than C++, so the two do different work")
    if doubt := own.warning or baseline.warning:
        return _withhold(row, doubt if own.warning else f"of its baseline: {doubt}")
    return row


def _lone_row(row: Row, cpp: Result | None, python: Result | None) -> Row:
    """Complete the row of a case that has a time on one side at most."""
    for result, key in ((python, row.form), (cpp, Form(row.id))):
        if result and (why := result.unmeasured.get(key)) and key not in result.series:
            calls = why.calls if row.calls is None else row.calls
            return replace(row, calls=calls, verdict=why.verdict, reason=why.reason)
    own = python.series.get(row.form) if python else None
    if own and own.twin is None:
        return replace(row, verdict="no-twin", reason="it has no C++ twin")
    absent = "C++" if own else "Python"
    if cpp and python:
        return replace(row, verdict="skipped", reason=f"the {absent} file does not hold it")
    return replace(row, reason=f"the {absent} side was not measured")
