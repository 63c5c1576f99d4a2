"""The remedy for each slow statement, and the saving to expect of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from cuda_overhead.profiler.prices import Prices
from cuda_overhead.profiler.statements import Statement

PACK, HOIST, KEEP = "pre-pack", "hoist a lookup", "keep the handle"
GRAPH, ROUTE = "use a graph", "take another route"
ADVICE = {
    PACK: "build a ctypes array of the arguments' addresses once, and pass its address as "
    "kernelParams. Change a value in place.",
    HOIST: "if it is asked the same thing each time, ask once, before the loop.",
    KEEP: "make the event, stream, buffer or module once, and use it again.",
    GRAPH: "if the launches are the same each step, capture them once and launch the graph.",
    ROUTE: "launch the compiled kernel with cuLaunchKernel, and pre-packed arguments.",
}
_LEAST_SHARE = 0.01  # of the loop
_REPEATED = 10  # calls, where there is no step
_LEAST_FOR_GRAPH = 4  # launches in it
_FAR_SLOWER = 2.5  # than a pre-packed launch: more than a noisy machine's states differ by
_ENOUGH = 0.25  # of a statement's time. A simple remedy that saves less gives way to a graph


class Remedy(NamedTuple):
    name: str
    saving_ns: float  # over the whole loop


class Adviser:
    def __init__(
        self, statements: Sequence[Statement], steps: int | None, prices: Callable[[], Prices]
    ) -> None:
        """`prices` is called only if a statement launches."""
        self._statements = statements
        self._steps = steps
        self._prices = cache(prices)
        self._checks = self._time_in_checks()

    def _time_in_checks(self) -> dict[Statement, float]:
        """A function that checks a call's status is no longer called when the call goes."""
        wrappers = {
            each: each.source.wrappers(each.line) for each in self._statements if each.calls
        }
        times = Counter[str | None]()
        uses = Counter[str]()
        for each in self._statements:
            times.update({each.source.function_at(each.line): 0 if each.calls else each.ns})
            uses.update(dict.fromkeys(wrappers.get(each, ()), each.calls.total()))
        return {
            each: sum(times[name] * each.calls.total() / uses[name] for name in names)
            for each, names in wrappers.items()
        }

    def _removals(self, each: Statement) -> Iterator[Remedy]:
        for name, kind in (HOIST, "lookup"), (KEEP, "handle"):
            uses = [use for use in each.uses if each.kinds(use.calls) == {kind}]
            count = sum(use.calls.total() for use in uses)
            if count >= max(2, self._steps // 2) if self._steps else count >= _REPEATED:
                part = count / each.calls.total()
                ns = each.calls_ns if part == 1 else sum(use.ns for use in uses)
                yield Remedy(name, ns + part * self._checks[each])

    def _beyond_packed(self, each: Statement) -> float:
        others = sum(use.ns for use in each.uses if each.kinds(use.calls) - {"launch"})
        return each.calls_ns - others - each.launches * self._prices().packed_launch_ns

    def _launches(self, each: Statement) -> Iterator[tuple[Statement, Remedy]]:
        if "launch" not in each.kinds(each.calls) or each.launches < (
            2 if self._steps else _REPEATED
        ):
            return
        saving = self._beyond_packed(each)
        is_slow = saving > (_FAR_SLOWER - 1) * each.launches * self._prices().packed_launch_ns
        if (parameters := each.source.launch_parameters(each.line)) is None:
            is_compiled = any(use.is_compiled for use in each.uses)
            if (
                is_slow
                and not is_compiled
                and any(name.startswith("cuLaunch") for name in each.calls)
            ):
                yield each, Remedy(ROUTE, saving)
            return
        lines = each.source.packing_lines(each.line, parameters)
        if is_slow or lines or each.source.is_packed_each_time(parameters):
            yield each, Remedy(PACK, saving)
        for other in self._statements if lines else ():
            if other.file == each.file and other.line in lines and not other.calls:
                yield other, Remedy(PACK, other.ns)

    def graph(self) -> dict[Statement, float]:
        """What each statement would save, if graphs took all that can be captured."""
        kinds = {each: each.kinds(each.calls) for each in self._statements}
        able = [
            each
            for each, own in kinds.items()
            if own & {"launch", "queued"} and not own & {"wait", "graph"}
        ]
        times = {each: each.calls_ns + self._checks[each] for each in able}
        waits = (
            n
            for each in self._statements
            for name, n in each.calls.items()
            if name.endswith("Synchronize")
        )
        graphs = max(self._steps or 0, sum(waits))  # none can hold a wait
        if not self._steps or sum(each.launches for each in times) < _LEAST_FOR_GRAPH * graphs:
            return {}
        left = graphs * self._prices().graph_launch_ns / (sum(times.values()) or 1)
        return {each: ns * (1 - left) for each, ns in times.items() if left < 1}

    def remedies(self, loop_ns: float) -> dict[Statement, Remedy]:
        found: dict[Statement, Remedy] = {}
        for each in self._statements:
            for where, remedy in [
                *((each, r) for r in self._removals(each)),
                *self._launches(each),
            ]:
                if remedy.saving_ns > found.get(where, Remedy("", 0)).saving_ns:
                    found[where] = remedy
        for each, saving in self.graph().items():
            simple = found.get(each, Remedy(ROUTE, 0))
            if simple.name == ROUTE or simple.saving_ns < _ENOUGH * each.ns:
                found[each] = Remedy(GRAPH, saving)
        return {each: remedy for each, remedy in found.items() if each.ns >= _LEAST_SHARE * loop_ns}
