"""Tracing the suite's cases. Tracing slows every call, so none of these times is an overhead."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TextIO

from cuda_overhead.bench.engine import (
    ONCE,
    Group,
    Member,
    Sampler,
    Schedule,
    WorkerPool,
    sent_ahead,
)
from cuda_overhead.bench.model import LANGUAGE_NAMES, ArmId, CaseInfo, Language, Launch
from cuda_overhead.bench.protocol import Close, Measure, Open, Setup
from cuda_overhead.bench.worker.instruments.clock import Clock
from cuda_overhead.bench.worker.instruments.nvtx import Nvtx
from cuda_overhead.output import (
    Column,
    Document,
    Messages,
    Table,
    View,
    facts_in,
    json_bytes,
    render,
)
from cuda_overhead.output.phrases import REASON, STATUS, times
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.records import Record
from cuda_overhead.support.safe_writes import write_together
from cuda_overhead.traces.defaults import ITERATIONS
from cuda_overhead.traces.nsys.export import read_export
from cuda_overhead.traces.nsys.run import Job, new_folder, profile
from cuda_overhead.traces.summary import RangeSummary, summarise

_FIGURES = times(
    ("in driver calls", "in_calls_ns"),
    ("between calls", "between_calls_ns"),
    ("GPU busy", "gpu_busy_ns"),
)


@dataclass(frozen=True)
class TracedCase:
    """One side of a traced case, with times per iteration. Its fields are the JSON keys."""

    id: str
    side: Language | None = None
    iterations: int | None = None
    in_calls_ns: float | None = None
    between_calls_ns: float | None = None
    gpu_ns: float | None = None
    gpu_busy_ns: float | None = None
    status: str = "ok"
    reason: str | None = None


def _row(arm: ArmId, ranges: Mapping[tuple[str, ...], RangeSummary]) -> TracedCase:
    name = str(arm.form)
    found = ranges.get((name, LANGUAGE_NAMES[arm.language]))
    if not found or not found.items:
        return TracedCase(
            name, arm.language, status="failed", reason="nsys recorded no range for it"
        )
    totals = (found.api_ns, found.cpu_ns - found.api_ns, found.gpu_ns, found.gpu_busy_ns)
    inside, between, gpu, busy = (None if t is None else t / found.items for t in totals)
    reason = None if found.api_ns else "the trace holds no driver call of it"
    return TracedCase(name, arm.language, found.items, inside, between, gpu, busy, "ok", reason)


@dataclass(frozen=True)
class Tracer:
    nsys: Path
    setup: Setup
    launch: Launch
    output_dir: Path
    iterations: int = ITERATIONS
    keep_report: bool = False

    def _trace(self, cases: Sequence[CaseInfo], folder: Path) -> list[TracedCase]:
        # An untraced worker compiles the kernels and finds the cases that cannot run.
        loops = {c.arm(n): 1 if c.slow else self.iterations for c in cases for n in c.languages}
        member = Member(self.launch, self.setup)
        pool = WorkerPool({"": member})
        trial = Sampler(
            pool, Schedule([Group(tuple(loops))], ONCE), Clock(), dict.fromkeys(loops, 1)
        )
        trial.run()
        rows = [
            TracedCase(str(f), status=x.verdict, reason=x.reason) for f, x in member.lost.items()
        ]
        slices = trial.live().round(0, loops)
        if not slices:
            return rows
        setup = replace(member.setup, driver="gpu" if self.setup.driver == "gpu" else "tracing")
        traced = Measure(Nvtx(), [piece for piece in slices if piece.arm.language == "python"])
        with sent_ahead(self.launch, [Open(setup), traced, Close()]) as command:
            job = Job(command, self.launch.environment(), folder)
            (export,) = profile(
                self.nsys, [job], self.launch.inherit, self.keep_report, Messages().say
            )
        ranges = {found.path: found for found in summarise([read_export(export)]).ranges}
        return rows + [_row(piece.arm, ranges) for piece in slices]

    def trace_and_show(self, cases: Sequence[CaseInfo], format_name: str, output: TextIO) -> None:
        folder = new_folder(self.output_dir, "cases")
        driver = "gpu" if self.setup.driver == "gpu" else "host"
        records = [asdict(row) for row in self._trace(cases, folder)]
        heading = [
            "Driver: gpu." if driver == "gpu" else "Driver: host, so there is no GPU time.",
            "Times are per iteration. Tracing slows every call, so they are no overheads.",
        ]
        names = [Column("case", "id"), Column("side", lambda row: LANGUAGE_NAMES.get(row["side"]))]
        table = Table([*names, *_FIGURES, STATUS], records)
        summary = f"The trace is in {folder}"
        facts = {"driver": driver, "folder": str(folder)}
        document = Document(heading, [table], summary, facts, "cases", records, ["driver"])
        write_together({folder / "cases.json": json_bytes(document)})
        render(document, format_name, output)
        if any(record["status"] == "failed" for record in records):
            raise MeasurementError("some cases could not be traced. Their rows say why.")


def traced_cases_view(data: Record) -> View:
    columns = [Column("case", "id"), Column("side", "side"), *_FIGURES, REASON]
    text = "These times per iteration include what tracing adds, so they are no overheads."
    return View("Traced cases", text, facts_in(data), [Table(columns, data["cases"], "Cases")])
