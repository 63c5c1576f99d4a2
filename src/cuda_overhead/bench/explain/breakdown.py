"""Breaking cases down in one environment, or in two."""

import math
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event

from cuda_overhead.bench.engine import (
    ONCE,
    Effort,
    Group,
    Member,
    Sampler,
    Schedule,
    Timer,
    Worker,
    WorkerPool,
)
from cuda_overhead.bench.explain.parts import UNNAMED, Part, function_part, parts_of
from cuda_overhead.bench.explain.stacks import Cost, Stack, stacks_of
from cuda_overhead.bench.model import CaseInfo, Form
from cuda_overhead.bench.verify.findings import Finding, verify
from cuda_overhead.bench.worker.instruments.stacks import Dumps, Stacks
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.support.tools import find_tool

_DEPTH = 80
_SLOW_DEPTH = 3  # a compiler has millions of whole stacks
NO_VALGRIND = "Install valgrind to get each part's instructions."


@dataclass
class Breakdown:
    ns: float
    parts: dict[str, Part]
    stacks: Mapping[Stack, Cost] = field(default_factory=dict)  # none without valgrind

    @property
    def instructions(self) -> float | None:
        return sum(part.instructions for part in self.parts.values()) if self.stacks else None


def loops_to_count(case: CaseInfo, in_a_slice: int) -> int:
    """Whole batches, and enough of a quick case that the harness's own variation is lost."""
    wanted = 1 if case.slow else 1024 if in_a_slice >= 1024 else 256 if in_a_slice >= 128 else 32
    return math.ceil(wanted / (case.batch or 1)) * (case.batch or 1)


def _time(member: Member, cases: Sequence[CaseInfo]) -> dict[Form, float]:
    groups = [Group((case.arm(),), case.slow) for case in cases]
    # A second in all, even for one case: a shorter timing may lie wholly in the slow state.
    effort = Effort(rounds=1, values=max(30, 1200 // max(len(groups), 1)))
    timer = Timer(WorkerPool({"": member}), Schedule(groups, effort))
    timer.calibrate()
    timer.run()
    return {arm.form: series_cost(series) for arm, series in timer.series().items()}


def _dump(
    member: Member, cases: Sequence[CaseInfo], ns: Mapping[Form, float], stop: Event
) -> dict[Form, Dumps]:
    loops = {
        c.arm(): loops_to_count(c, int(1e6 / max(1, ns[c.form]))) for c in cases if c.form in ns
    }
    pool = WorkerPool({"": member}, partial(Worker, cancelled=stop))
    valgrind = find_tool("valgrind")
    found = dict[Form, Dumps]()
    slow = {case.form for case in cases if case.slow}
    for depth, is_slow in (_DEPTH, False), (_SLOW_DEPTH, True):
        arms = tuple(arm for arm in loops if (arm.form in slow) == is_slow)
        with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
            instrument = Stacks(str(valgrind) if valgrind else None, folder, depth)
            sampler = Sampler(pool, Schedule([Group(arms)], ONCE), instrument, loops)
            sampler.run()
        found |= {arm.form: own[0].value for each in sampler.finished for arm, own in each.items()}
    return found


def _driver_calls(case: CaseInfo, seen: Finding | None) -> Mapping[str, float]:
    made = re.findall(r"(?<![\d.e+])([\d.e+]+) (cu\w+)", (seen and seen.calls_made) or "")
    return {name: float(n) for n, name in made} or Counter(name or "a call" for name in case.calls)


def _breakdown(ns: float, dumps: Dumps, calls: Mapping[str, float]) -> Breakdown:
    if not dumps.plain:
        parts = {
            function_part(function): Part(calls=function.calls) for function in dumps.functions
        }
        return Breakdown(
            ns, parts | {f"the driver: {name}": Part(calls=n) for name, n in calls.items()}
        )
    plain = stacks_of(dumps.plain, dumps.loops)
    named = stacks_of(dumps.named, dumps.loops) if dumps.named else {}
    return Breakdown(ns, parts_of(plain, named, dumps.functions), plain)


def break_down(members: Sequence[Member], cases: Sequence[CaseInfo]) -> list[dict[Form, Breakdown]]:
    """A case that cannot run is left out, and is in its member's `lost`."""
    times = [_time(member, cases) for member in members]
    stop = Event()
    with ThreadPoolExecutor() as threads:  # a count does not mind a neighbour
        try:
            dumps = list(
                threads.map(lambda member, ns: _dump(member, cases, ns, stop), members, times)
            )
        finally:
            stop.set()
    found = []
    for member, ns, own in zip(members, times, dumps, strict=True):
        seen = {} if find_tool("valgrind") else verify(cases, member.setup, member.launch)
        calls = {case.form: _driver_calls(case, seen.get(case.form)) for case in cases}
        found.append(
            {form: _breakdown(ns[form], each, calls.get(form, {})) for form, each in own.items()}
        )
    return found


def why_changed(base: Breakdown, head: Breakdown) -> str:
    """One sentence on the part that changed most, in the way that the whole did."""
    old = base.instructions
    new = head.instructions
    if old is None or new is None:
        added = [name for name in head.parts if name not in base.parts]
        return f"It now runs {added[0].removeprefix('Python: ')}." if added else NO_VALGRIND
    if abs(new - old) < 0.02 * old:
        return (
            f"It runs about as many instructions as before, {new:,.0f}, so each takes another time."
        )
    changes = {
        name: head.parts.get(name, Part()).instructions - base.parts.get(name, Part()).instructions
        for name in {**base.parts, **head.parts}
    }
    name = max(changes, key=lambda name: changes[name] * (new - old))
    what = f"{name.removeprefix('Python: ')} in Python" if name.startswith("Python: ") else name
    if name == UNNAMED:  # that says little, so name the function in it that changed most
        before, after = (each.parts.get(name, Part()).symbols for each in (base, head))
        moved = after - before if new > old else before - after
        what += "".join(f", such as {symbol}" for symbol, _ in moved.most_common(1))
    verb = "runs" if name.startswith("Python: ") else "spends time on"
    if name not in base.parts:
        return f"It now {verb} {what}: about {changes[name]:,.0f} of its {new:,.0f} instructions."
    if name not in head.parts:
        took = f"about {-changes[name]:,.0f} of its {old:,.0f} instructions"
        return f"It no longer {verb} {what}, which took {took}."
    spent, spends = (each.parts[name].instructions for each in (base, head))
    return (
        f"It spends about {spends:,.0f} of its {new:,.0f} instructions on {what}, where it spent "
        f"{spent:,.0f} of {old:,.0f}."
    )


def reasons(members: Sequence[Member], cases: Sequence[CaseInfo]) -> dict[Form, str]:
    """Why each case changed from the first environment to the second, under the host driver."""
    if not cases:
        return {}
    on_host = [
        Member(
            m.launch,
            replace(m.setup, driver="program", device=0, cubins={})
            if m.setup.driver == "gpu"
            else m.setup,
        )
        for m in members
    ]
    base, head = break_down(on_host, cases)
    return {form: why_changed(base[form], head[form]) for form in base.keys() & head.keys()}
