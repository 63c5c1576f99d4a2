"""A diff by instructions, which callgrind counts the same on a noisy machine as on a quiet one."""

import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np

from cuda_overhead.bench.engine import ONCE, Effort, Group, Sampler, Schedule, Worker, WorkerPool
from cuda_overhead.bench.explain.breakdown import loops_to_count
from cuda_overhead.bench.model import LANGUAGES, ROLES, ArmId, CaseInfo, Form
from cuda_overhead.bench.worker.instruments.callgrind import Callgrind, Counts
from cuda_overhead.gate.diff.change import Evidence
from cuda_overhead.gate.diff.pair import Metric, Pair, StopCriteria
from cuda_overhead.gate.diff.scope import Scope
from cuda_overhead.stats.interval import median_interval_or_range, widened
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.tools import require_tool


def _narrow(scope: Scope, has_saved: bool) -> Scope:
    if has_saved or scope.hardware.driver == "gpu":
        raise InputError(
            "instructions are counted in two environments under the host driver. Drop "
            f"{'the saved result' if has_saved else '--driver gpu'}, or use --metric time."
        )
    require_tool("valgrind")
    hardware = scope.hardware._replace(driver="host")
    return replace(scope, hardware=hardware, why_host="instructions are counted under it")


def _count(pair: Pair, role: str, loops: Mapping[ArmId, int], stop: Event) -> dict[ArmId, Counts]:
    own = {arm._replace(environment=role): count for arm, count in loops.items()}
    pool = WorkerPool({role: pair.pool.members[role]}, partial(Worker, cancelled=stop))
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
        instrument = Callgrind(str(require_tool("valgrind")), folder)
        sampler = Sampler(pool, Schedule([Group(tuple(loops))], ONCE, [role]), instrument, own)
        sampler.run()
    return {arm: samples[0].value for arms in sampler.finished for arm, samples in arms.items()}


def weigh_counts(case: CaseInfo, counts: Mapping[ArmId, Counts], shared_twin: bool) -> Evidence:
    """Compare the median counts. Each try of BASE and of HEAD gives a change, as a round does."""
    python = [np.array(counts[case.arm("python", role)]) for role in ROLES]
    less = [own - counts.get(case.arm("cpp", r), 0) for r, own in zip(ROLES, python, strict=True)]
    # A case that does less than its twin has no overhead to take a ratio of.
    less_twin = shared_twin and all(own.min() > 0 for own in less)
    tries = less if less_twin else python
    base, head = (float(np.median(own)) for own in tries)
    why = "the counts' interval spans the threshold"
    if min(own.min() for own in tries) <= 0:
        return Evidence(base, head, undecided=why, less_twin=less_twin)
    change = head / base - 1
    ends = median_interval_or_range((tries[1] / tries[0] - 1).tolist())
    # Tries that agree exactly do not rule out one instruction more or less.
    interval = widened([change, *ends], 1 / base)
    return Evidence(base, head, change, interval, why, less_twin=less_twin)


def _measure(pair: Pair, _: StopCriteria, progress: Progress) -> dict[Form, Evidence]:
    timed = pair.calibrated(Effort(slice_ns=1e6)).loops
    cases = pair.comparable()
    stop = Event()
    progress.say(f"Counting instructions under callgrind. Cases: {len(cases)}")
    loops = {
        case.arm(language): loops_to_count(
            case, min(timed[case.arm(language, role)] for role in ROLES)
        )
        for language in reversed(LANGUAGES)
        for case in cases
        if language == "python" or pair.shares_twin(case)
    }
    with ThreadPoolExecutor() as threads:  # a count does not mind a neighbour
        try:
            base, head = threads.map(lambda role: _count(pair, role, loops, stop), ROLES)
        finally:
            stop.set()
    return {c.form: weigh_counts(c, base | head, pair.shares_twin(c)) for c in pair.comparable()}


METRIC = Metric("instructions", "instructions", "Instructions", "{:,.0f}".format, _measure, _narrow)
