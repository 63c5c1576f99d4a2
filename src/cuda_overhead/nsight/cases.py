"""Tracing the suite's cases. Tracing slows every call, so none of these times is an overhead."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from cuda_overhead.analysis.comparison import Comparison, compare
from cuda_overhead.measure.process import Launch, Worker, program
from cuda_overhead.measure.rounds import Sampler
from cuda_overhead.measure.schedule import Effort, Group
from cuda_overhead.naming import with_route
from cuda_overhead.nsight.export import read_export
from cuda_overhead.nsight.nsys import Job, profile
from cuda_overhead.nsight.summary import summarise
from cuda_overhead.protocol import SIDE_NAMES, SIDES, Arm, CaseInfo, Setup, Side
from cuda_overhead.results.read import load
from cuda_overhead.results.store import Store

DEFAULT_CASES = (
    "launch.launch_16_args", "launch.launch_256_args", "launch.launch_512_args",
    "launch.launch_512_ints", "launch.launch_2048b", "pointer_attributes.pointer_get_attributes",
)  # fmt: skip
DEFAULT_ITERATIONS = 256


@dataclass(frozen=True)
class TracedCase:
    """Its fields are the keys of the JSON output. Times are per iteration."""

    id: str
    side: Side | None = None
    iterations: int | None = None
    in_calls_ns: float | None = None
    between_calls_ns: float | None = None
    gpu_ns: float | None = None
    gpu_busy_ns: float | None = None
    status: str = "ok"
    reason: str | None = None


def over_target(found: Comparison) -> list[str]:
    return [with_route(row.id, row.via) for row in found.rows if row.verdict == "over"]


def heavier_cases(folder: Path, catalogue: Sequence[CaseInfo]) -> tuple[list[CaseInfo], str]:
    """The cases to trace when none is named, and why these."""
    paths = [Store(folder).path(side) for side in SIDES]
    over = []
    if all(path.exists() for path in paths):
        over = over_target(compare(load(paths[0]), load(paths[1]), None))
    if chosen := [case for case in catalogue if case.id in over]:
        return chosen, "that were over the target in the latest results"
    return [case for case in catalogue if case.id in DEFAULT_CASES], "of the default set"


def trace_cases(
    nsys: Path,
    cases: Sequence[CaseInfo],
    setup: Setup,
    launch: Launch,
    iterations: int,
    folder: Path,
    warn: Callable[[str], None],
) -> list[TracedCase]:
    sides = {c.id: c.sides for c in cases}
    # An untraced worker compiles the kernels and finds the cases that cannot run.
    groups = [Group(tuple(Arm(name, side) for side in own)) for name, own in sides.items()]
    trial = Sampler(groups, setup, Effort(loops=1), partial(Worker, launch))
    trial.prepare()
    rows = [
        TracedCase(name, status=loss.verdict, reason=loss.reason)
        for name, loss in trial.lost.items()
    ]
    wanted = [
        [c.id, sides[c.id], 1 if c.slow else iterations] for c in cases if c.id not in trial.lost
    ]
    if not wanted:
        return rows
    traced = asdict(trial.setup) | {"driver": "gpu" if setup.driver == "gpu" else "tracing"}
    (job := folder / "job.json").write_text(json.dumps({"setup": traced, "cases": wanted}))
    command = [*launch.command, "-c", program("cuda_overhead.worker.traced"), str(job.absolute())]
    try:
        (export,) = profile(
            nsys, [Job(command, launch.environment(), folder)], launch.inherit, warn
        )
    finally:
        job.unlink()
    ranges = {found.path: found for found in summarise([read_export(export)]).ranges}
    for name in (name for name in sides if name not in trial.lost):
        for side in sides[name]:
            if not (found := ranges.get((name, SIDE_NAMES[side]))) or not found.items:
                rows.append(
                    TracedCase(name, side, status="failed", reason="nsys recorded no range for it")
                )
                continue
            totals = (found.api_ns, found.cpu_ns - found.api_ns, found.gpu_ns, found.gpu_busy_ns)
            inside, between, gpu, busy = (None if t is None else t / found.items for t in totals)
            reason = None if found.api_ns else "the trace holds no driver call of it"
            rows.append(
                TracedCase(name, side, found.items, inside, between, gpu, busy, "ok", reason)
            )
    return rows
