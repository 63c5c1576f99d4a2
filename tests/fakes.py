"""Exact timings with no driver: a fake worker, and results made from given numbers."""

import json
import math
from dataclasses import replace

from cuda_overhead.bench.drivers import Choice
from cuda_overhead.bench.engine import Effort
from cuda_overhead.bench.model import (
    EMPTY_BATCHES,
    REFERENCE,
    CaseFailure,
    CaseInfo,
    Form,
    Result,
    Sample,
    Slice,
    Timing,
)
from cuda_overhead.bench.protocol import AskProjectUse, Calibrate, Measure, Open, ProjectUse, Setup
from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.results.write import to_json
from cuda_overhead.bench.run.measurement import Run
from cuda_overhead.bench.run.plan import Plan
from cuda_overhead.bench.worker.instruments.watch import Watch
from cuda_overhead.stats.series import Round, Series
from cuda_overhead.support.progress import SILENT

BATCH_COST = 40


def info(case_id, calls=1, **facts):
    facts = {"twin": case_id, "batch": None, "slow": False, "source_hash": "abc", **facts}
    return CaseInfo(case_id, ["cuCall"] * calls, **facts)


class FakeWorkers:
    """Stands in for Worker. `cost(arm, worker_number)` gives nanoseconds per iteration."""

    loops = 64

    def elapse(self, arm, loops, ns):
        """The time that some work takes, on this machine and in this case."""
        return ns

    def __init__(self, cost, batches=None, batch_cost=lambda _: BATCH_COST):
        self.cost, self.batch_cost = cost, batch_cost
        self.batches = {EMPTY_BATCHES.case: 1, **(batches or {})}
        self.started = self.now_ns = 0

    def __call__(self, _launch):
        self.started += 1
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def pin(self, _cpus):
        pass

    def send(self, request):
        return lambda: self.request(request)

    def request(self, request):
        if isinstance(request, Measure) and isinstance(request.instrument, Watch):
            return [self._watch(request.instrument, piece) for piece in request.slices]
        if isinstance(request, Measure):
            return [self._sample(piece, request.round) for piece in request.slices]
        if isinstance(request, AskProjectUse):
            return ProjectUse()
        if isinstance(request, Calibrate):
            return request.loops or self.loops
        return {"cuda_bindings_version": "13.5.1"} if isinstance(request, Open) else {}

    def _watch(self, watch, piece):
        reference = Slice(REFERENCE._replace(environment=piece.arm.environment), self.loops)
        slices = [reference, piece, piece] * math.ceil(watch.quiet_ns / 400_000)
        samples = [self._sample(each, 0) for each in slices]
        return replace(samples[1], value=samples)

    def _sample(self, piece, number):
        arm, loops = piece.arm, piece.loops
        control = 100 if arm.form == REFERENCE.form else 5
        cost = control if arm.variant == "control" else self.cost(arm, self.started)
        if cost is None:
            raise CaseFailure(arm, "planted")
        batches = loops // self.batches[arm.case] if arm.case in self.batches else 0
        timing = Timing(
            self.elapse(arm, loops, cost * loops) + batches * self.batch_cost(arm), 0, batches
        )
        self.now_ns += timing.elapsed_ns
        return Sample(arm, number, self.now_ns - timing.elapsed_ns, loops, timing, piece.warmup)


def series(ns, rounds=10, values=3, calls=1, **facts):
    numbered = (Round((ns / 1e9,) * values, number) for number in range(rounds))
    return Series(tuple(numbered), calls, **{"twin": "twin", **facts})


def result(side, costs, /, **metadata):
    shared = {"side": side, "run_id": "one", "method": "interleaved", "driver": "host"}
    built = {Form(name): c if isinstance(c, Series) else series(c) for name, c in costs.items()}
    return Result(shared | metadata, built)


def write_pair(folder, cpp, python, **python_metadata):
    paths = folder / "cpp.json", folder / "python.json"
    paths[0].write_bytes(to_json(result("cpp", cpp)))
    paths[1].write_bytes(to_json(result("python", python, **python_metadata)))
    return paths


def foreign(benchmarks, **metadata):
    """A file as a stock pyperf.Runner writes it. `benchmarks` holds each run's seconds by name."""
    calibration = {"metadata": {"calibrate_loops": 4}, "warmups": [[1, 1e-3], [4, 1e-6]]}
    return json.dumps(
        {
            "version": "1.0",
            "metadata": {"unit": "second", "hostname": "box", **metadata},
            "benchmarks": [
                {"metadata": {"name": name}, "runs": [calibration, *({"values": v} for v in runs)]}
                for name, runs in benchmarks.items()
            ],
        },
        indent=1,
    )


def measure(cases, workers, **effort):
    plan = Plan(cases, Choice("host", "of this test"), Setup("fast"), effort=Effort(**effort))
    (run := Run(plan, SILENT, workers)).measure()
    results = run.results()
    return compare(results["cpp"], results["python"], None), results


def in_rounds(nanoseconds):
    return Series(tuple(Round(tuple(ns / 1e9 for ns in values)) for values in nanoseconds))
