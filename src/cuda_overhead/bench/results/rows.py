"""One case's row, from a pair of results."""

from dataclasses import replace

from cuda_overhead.bench.model import BINDINGS, Form, Result, Row, sources_differ
from cuda_overhead.bench.model.budgets import THE_TARGET, Budget, parse_budget
from cuda_overhead.stats.constants import DRIFT, LEAST_PAUSE_ROUNDS, LOOP_DIFFERENCE_NS
from cuda_overhead.stats.estimate import Estimate, estimate, series_cost
from cuda_overhead.stats.pauses import Search, find_pauses, stall_share, with_pauses
from cuda_overhead.stats.relative import Ratios, two_states
from cuda_overhead.stats.series import Round, Series
from cuda_overhead.stats.verdict import TOO_NOISY, is_too_long, judge, judge_multiple
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.units import format_ns

_RARE_STALLS = (
    "it stalls for long in some rounds only, and with those stalls it adds {}. They may be the "
    "machine's, or pauses too rare for a round. Raise --min-time"
)
_FEW_PAUSES = "a round holds too few of its pauses, or too uneven ones, to decide. Raise --min-time"
_NO_LIMIT = "it has no C++ twin, and its whole time is not within the target. Give it a budget"


def round_numbers(series: Series) -> list[int | None]:
    return [round_.number for round_ in series.rounds]


def _budget_of(series: Series) -> Budget | None:
    if series.budget in (None, THE_TARGET):
        return None
    try:
        return parse_budget(series.budget)
    except ValueError as error:
        raise InputError(f"in a result file, {error}. Measure again.") from None


def withheld(row: Row, reason: str) -> Row:
    """The row with its verdict taken back, if it has a figure."""
    return row if row.overhead_ns is None else replace(row, verdict="inconclusive", reason=reason)


class Rows:
    """Makes the rows of a pair of results, either of which may be absent."""

    def __init__(
        self, cpp: Result | None, python: Result | None, paired: bool, target_ns: float
    ) -> None:
        self._cpp = cpp
        self._python = python
        self._paired = paired
        self._target_ns = target_ns
        timed = list(python.series.values()) if python else []
        self._stalls = stall_share(timed)
        self.states = two_states(timed)

    def row(self, form: Form) -> Row:
        cpp, python = self._cpp, self._python
        own = python.series.get(form) if python else None
        twin = cpp.series.get(Form(form.case)) if cpp else None
        cpp_ns, python_ns = (series_cost(s) if s else None for s in (twin, own))
        calls = next((s.calls for s in (own, twin) if s and s.calls is not None), None)
        row = Row(*form, None, calls, cpp_ns, python_ns, faster=own.faster if own else None)
        row = replace(row, calls_made=own.calls_made if own else None)
        if own and (pauses := find_pauses(Search(own, self._stalls))[0]).recur:
            row = replace(row, pause_ns=pauses.length_ns, pause_every=pauses.every)
        if python and own and own.baseline:
            row = replace(row, baseline=own.baseline)
            if not (other := python.series.get(Form(own.baseline))):
                return replace(row, reason="its baseline was not measured")
            same_rounds = round_numbers(other) == round_numbers(own)
            together = python.text("method") == "interleaved" and same_rounds
            return self._judged(row, other, own, together)
        if own and own.budget and not own.twin:
            return self._by_whole_time(row, own)
        if not (twin and own):
            return self._lone(row)
        row = self._judged(replace(row, baseline="cpp"), twin, own, self._paired)
        if form.route == BINDINGS and sources_differ(twin, own):
            return withheld(
                row, "the case was edited between the two runs. Measure both sides again"
            )
        return row

    def _by_whole_time(self, row: Row, own: Series) -> Row:
        nothing = [Round((0.0,), round_.number) for round_ in own.rounds]
        judged = replace(self._judged(row, Series(tuple(nothing)), own, True), baseline_ns=None)
        if own.budget != THE_TARGET or judged.verdict == "within":
            return judged
        # The target is for what Python adds. A whole time can only show that this is less.
        return replace(row, verdict="no-twin", reason=_NO_LIMIT)

    def _judged(self, row: Row, baseline: Series, own: Series, paired: bool) -> Row:
        """Give the row its figures, and its verdict by its budget or the target."""
        quiet = estimate(baseline, own, paired)
        low, high = quiet.interval or (None, None)
        row = replace(row, baseline_ns=quiet.baseline_ns, overhead_ns=quiet.overhead_ns)
        row = replace(row, low_ns=low, high_ns=high)
        search = Search(own, self._stalls)
        pauses, less = find_pauses(search, Search(baseline, self._stalls))
        found = with_pauses(quiet, pauses, less, paired)
        if len(own.referenced) >= LEAST_PAUSE_ROUNDS:
            least, most = found.interval or (None, None)
            row = replace(row, sustained_ns=found.overhead_ns)
            row = replace(row, sustained_low_ns=least, sustained_high_ns=most)
        if own.referenced and baseline.referenced:
            row = replace(row, relative=Ratios(own).cost() - Ratios(baseline).cost())
        budget = _budget_of(own)
        if budget and budget.times:
            whole = quiet.baseline_ns + less.excess_ns
            limit = (budget.times - 1) * whole
            verdict, reason = judge_multiple(found, whole, budget.times)
        else:
            limit = (budget and budget.ns) or self._target_ns
            verdict, reason = judge(found, 1 if budget else row.calls or 1, limit)
        if reason == TOO_NOISY and pauses.high_ns - pauses.low_ns > (high or 0) - (low or 0):
            reason = _FEW_PAUSES
        row = replace(row, verdict=verdict, reason=reason)
        if budget:
            row = replace(row, budget=str(budget), budget_ns=limit)
        tolerance_ns = DRIFT * quiet.baseline_ns + LOOP_DIFFERENCE_NS
        if row.baseline == "cpp" and high is not None and high < -tolerance_ns:
            return withheld(row, "Python is clearly faster than C++, so the two do different work")
        if doubt := own.warning or baseline.warning:
            return withheld(row, doubt if own.warning else f"of its baseline: {doubt}")
        if verdict == "within" and found == quiet:
            stalls = search.unsteady_ns()
            mean = quiet.overhead_ns + stalls
            if stalls and mean > limit:
                return withheld(row, _RARE_STALLS.format(format_ns(mean)))
        if verdict == "over" or (budget and budget.times):  # a multiple holds in any state
            return row
        return replace(row, depends_on_state=self._depends_on_state(quiet, found, limit))

    def _depends_on_state(self, quiet: Estimate, found: Estimate, limit: float) -> bool:
        """Whether it is within the limit, or may be, in the fast state and not in the slow one."""
        if not (self.states and found.interval):
            return False
        slow = found.overhead_ns + quiet.overhead_ns * (self.states[1] / self.states[0] - 1)
        return found.interval[0] < limit < slow and not is_too_long(found, limit)

    def _lone(self, row: Row) -> Row:
        """Complete the row of a case that has a time in one language at most."""
        cpp, python = self._cpp, self._python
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
