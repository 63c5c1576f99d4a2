"""Exact timings with no driver: a fake worker, and results made from given numbers."""

import json

from cuda_overhead.measure.process import CaseFailure
from cuda_overhead.protocol import EMPTY_BATCHES, CaseInfo, Slice
from cuda_overhead.results.model import Result, Round, Series
from cuda_overhead.results.write import to_json

BATCH_COST = 40


def info(case_id, calls=1, **facts):
    facts = {"twin": case_id, "batch": None, "slow": False, "source_hash": "abc", **facts}
    return CaseInfo(case_id, ["cuCall"] * calls, **facts)


class FakeWorkers:
    """Stands in for Worker. `cost(case, side, worker_number)` gives nanoseconds per iteration."""

    def __init__(self, cost, batches=None):
        self.cost, self.batches = cost, {EMPTY_BATCHES: 1, **(batches or {})}
        self.started, self.slices = 0, []

    def __call__(self):
        self.started += 1
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def request(self, name, **arguments):
        if name == "time":
            return [self._time(Slice(*item)) for item in arguments["slices"]]
        if name == "calibrate":
            return arguments["loops"] or 64
        return {}

    def _time(self, request):
        self.slices.append(request)
        control = request.case.startswith("controls.")
        cost = 5 if control else self.cost(request.case, request.side, self.started)
        if cost is None:
            raise CaseFailure(request.case, "planted")
        batches = request.loops // self.batches.get(request.case, request.loops)
        edges = batches if request.case in self.batches else 0
        return [cost * request.loops + edges * BATCH_COST, 0, edges]


class Silent:
    def begin(self, *_):
        pass

    advance = warn = detail = say = begin


def series(ns, rounds=10, values=3, calls=1, **facts):
    numbered = (Round((ns / 1e9,) * values, number) for number in range(rounds))
    return Series(tuple(numbered), calls, **{"twin": "twin", **facts})


def result(side, costs, /, **metadata):
    shared = {"side": side, "run_id": "one", "method": "interleaved", "driver": "host"}
    built = {name: c if isinstance(c, Series) else series(c) for name, c in costs.items()}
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
