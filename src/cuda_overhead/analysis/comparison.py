"""A row with a verdict for each case in a pair of results."""

from dataclasses import dataclass, replace

from cuda_overhead.analysis import caveats
from cuda_overhead.analysis.estimate import estimate, pooled_quiet_cost
from cuda_overhead.analysis.verdict import VERDICTS, judge
from cuda_overhead.results.model import Metadata, Result, Series

DEFAULT_TARGET_NS = 1000.0


@dataclass(frozen=True)
class Row:
    """Its fields are the keys of the JSON output. Times are per iteration."""

    id: str
    via: str = "bindings"
    baseline: str | None = None
    calls: int | None = None
    cpp_ns: float | None = None
    python_ns: float | None = None
    overhead_ns: float | None = None
    low_ns: float | None = None
    high_ns: float | None = None
    verdict: str = "inconclusive"
    reason: str | None = None


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    target_ns: float
    paired: bool
    driver: str | None  # None if the files do not say, or differ
    metadata: Metadata
    warnings: list[str]

    def counts(self) -> dict[str, int]:
        return {name: sum(row.verdict == name for row in self.rows) for name in VERDICTS}

    def check_failure(self) -> str | None:
        """Why --check fails, if it does."""
        counts = self.counts()
        if counts["over"]:
            return f"{counts['over']} of {len(self.rows)} cases over the target"
        if counts["failed"]:
            return f"{counts['failed']} of {len(self.rows)} cases failed"
        return None if counts["within"] else "no case was decided"


def compare(cpp: Result | None, python: Result | None, target_ns: float | None) -> Comparison:
    """Judge `python` against `cpp`. With one of them, the rows hold only its times."""
    warnings = []
    if cpp and python and (cpp.text("side"), python.text("side")) == ("python", "cpp"):
        cpp, python = python, cpp
        warnings.append("The files are swapped, so they were read the other way round.")
    given = [result for result in (python, cpp) if result]
    target = target_ns or given[0].positive("target_ns") or DEFAULT_TARGET_NS
    paired = bool(cpp and python and _same_run(cpp, python))
    names = sorted({name for result in given for name in (*result.series, *result.unmeasured)})
    rows = [_row(name, cpp, python, paired, target) for name in names]
    if cpp and python:
        warnings += caveats.warnings(cpp, python, paired)
        objection = caveats.objection(cpp, python, [(row.cpp_ns, row.python_ns) for row in rows])
        if objection:
            warnings.append(objection.warning)
            rows = [_withhold(row, objection.reason) for row in rows]
    drivers = {result.text("driver") for result in given}
    driver = drivers.pop() if len(drivers) == 1 else None
    return Comparison(rows, target, paired, driver, given[0].metadata, warnings)


def _same_run(cpp: Result, python: Result) -> bool:
    return (
        cpp.text("run_id") is not None
        and cpp.text("run_id") == python.text("run_id")
        and cpp.text("method") == python.text("method") == "interleaved"
        # `pyperf convert` can drop rounds from one file.
        and all(
            _numbers(series) == _numbers(python.series[name])
            for name, series in cpp.series.items()
            if name in python.series
        )
    )


def _numbers(series: Series) -> list[int | None]:
    return [round_.number for round_ in series.rounds]


def _withhold(row: Row, reason: str) -> Row:
    return row if row.overhead_ns is None else replace(row, verdict="inconclusive", reason=reason)


def _row(name: str, cpp: Result | None, python: Result | None, paired: bool, target: float) -> Row:
    twin, own = (result.series.get(name) if result else None for result in (cpp, python))
    if not (twin and own):
        return _unpaired_row(name, cpp, python, twin, own)
    calls = twin.calls if own.calls is None else own.calls
    found = estimate(twin.nanoseconds(), own.nanoseconds(), paired)
    verdict, reason = judge(found, calls or 1, target)
    low, high = found.interval or (None, None)
    row = Row(
        name, "bindings", "cpp", calls, found.baseline_ns, found.arm_ns, found.overhead_ns,
        low, high, verdict, reason,
    )  # fmt: skip
    if caveats.sources_differ(twin, own):
        return _withhold(row, "the case was edited between the two runs. Measure both sides again")
    return row


def _unpaired_row(
    name: str, cpp: Result | None, python: Result | None, twin: Series | None, own: Series | None
) -> Row:
    """A row for a case that has a time on one side at most."""
    cpp_ns, python_ns = (pooled_quiet_cost(s.nanoseconds()) if s else None for s in (twin, own))
    measured = own or twin
    row = Row(name, calls=measured.calls if measured else None, cpp_ns=cpp_ns, python_ns=python_ns)
    for result in (python, cpp):
        if result and (why := result.unmeasured.get(name)) and name not in result.series:
            calls = why.calls if row.calls is None else row.calls
            return replace(row, calls=calls, verdict=why.verdict, reason=why.reason)
    if own and own.twin is None:
        return replace(row, verdict="no-twin", reason="it has no C++ twin")
    absent = "C++" if own else "Python"
    if cpp and python:
        return replace(row, verdict="skipped", reason=f"the {absent} file does not hold it")
    return replace(row, reason=f"the {absent} side was not measured")
