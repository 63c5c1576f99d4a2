"""From a recording to a profile."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from cuda_overhead.host.calls import is_launch
from cuda_overhead.profiler.prices import Prices
from cuda_overhead.profiler.profile import CallCount, Line, Profile
from cuda_overhead.profiler.record import Beneath, Recording
from cuda_overhead.profiler.remedies import Adviser, Remedy
from cuda_overhead.profiler.statements import Statement, cost_of_each_call, statements_of
from cuda_overhead.profiler.timing import Loop, phase_ns
from cuda_overhead.support.units import format_ns

_ENOUGH_SAMPLES = 400  # for shares within 5 points, 95% of the time


def shown_path(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _per(count: int, steps: int) -> float:
    return count / steps if count % steps else count // steps


def _line(each: Statement, loop: Loop, remedy: Remedy | None) -> Line:
    steps = loop.steps or 1
    return Line(
        shown_path(each.file),
        each.line,
        each.ns / steps,
        each.ns / (loop.ns or 1),
        _per(each.calls.total(), steps),
        remedy and remedy.name,
        remedy and remedy.saving_ns / steps,
        _per(each.launches, steps),
        {name: _per(count, steps) for name, count in each.calls.most_common()},
        each.source.text(each.line),
    )


def _warnings(recording: Recording, loop: Loop, samples: int) -> Iterator[str]:
    if samples < _ENOUGH_SAMPLES:
        points = min(100, 98 / math.sqrt(samples or 1))
        yield f"With only {samples} samples, a share may be off by {points:.0f} points. Run longer."
    if loop.steps and loop.warmup_steps == 0:
        yield "No step was left out as warm-up."
    if loop.moving_ns > 0.02 * loop.ns:
        moving = format_ns(loop.moving_ns / (loop.steps or 1)) + (" a step" if loop.steps else "")
        yield f"The driver's copies and memsets took {moving}. That is a GPU's work, and left out."
    if loop.steps and not any(use.calls for use in loop.uses.values()):
        yield "The steps made no CUDA call, so their time is that of work on the CPU."
    if recording.overflowed:
        yield "The program has more places than a profile holds, so some of it is missing."


def summarise(
    recording: Recording, loop: Loop, program: str, prices: Callable[[], Prices]
) -> Profile:
    statements = statements_of(loop)
    adviser = Adviser(statements, loop.steps, prices)
    remedies, costs = adviser.remedies(loop.ns), cost_of_each_call(statements)
    everywhere, in_loop = Counter[str](), Counter[str]()
    for use in (use for uses in recording.uses for use in uses.values()):
        everywhere.update(use.calls)
    for use in loop.uses.values():
        in_loop.update(use.calls)
    samples = sum(use.samples for use in loop.uses.values())
    profile = Profile(
        program=program,
        wall_ns=recording.wall_ns,
        import_ns=phase_ns(recording, Beneath.IMPORT),
        compile_ns=phase_ns(recording, Beneath.COMPILER),
        loop_ns=loop.ns,
        samples=samples,
        warnings=list(_warnings(recording, loop, samples)),
        calls=[CallCount(name, count, costs.get(name)) for name, count in everywhere.most_common()],
        lines=[_line(each, loop, remedies.get(each)) for each in statements],
    )
    if steps := loop.steps:
        profile.steps, profile.warmup_steps, profile.step_ns = (
            steps,
            loop.warmup_steps,
            loop.ns / steps,
        )
        profile.step_error_ns, profile.reference_ns = loop.step_error_ns, loop.reference_ns
        profile.calls_per_step = _per(in_loop.total(), steps)
        profile.launches_per_step = _per(sum(in_loop[n] for n in in_loop if is_launch(n)), steps)
        profile.graph_saving_ns = sum(adviser.graph().values()) / steps or None
    return profile
