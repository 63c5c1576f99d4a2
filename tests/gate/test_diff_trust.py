"""What `diff` must not give a verdict on, and what it must leave as the user has it."""

import sys
from pathlib import Path

import cuda.bindings
import pytest

from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.write import to_json
from cuda_overhead.gate.diff.by_time import time_both
from cuda_overhead.gate.diff.pair import Pair, StopCriteria
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import SILENT
from fakes import FakeWorkers, info, result, series

ONE_ROUND = ("-p", "1", "--budget", "0.01", "--driver", "host", "--format", "json")
CASE = """
from cuda.bindings import driver
from cuda_overhead import case
{}
@case
def mine(bench):
    for _ in bench.loop():
        {}
"""


@pytest.mark.parametrize("role", ["BASE", "HEAD"])
def test_a_saved_timing_that_compare_holds_invalid_gets_no_verdict(cli, role):
    for name, ns in (("BASE", 100), ("HEAD", 900)):
        own = series(ns, warning="the GPU is being timed" if name == role else None)
        Path(name).write_bytes(to_json(result("python", {"a.x": own})))
    row = cli("diff", "BASE", "HEAD", "--format", "json").rows["a.x"]
    assert (row["verdict"], row["reason"]) == ("inconclusive", f"in {role}, the GPU is being timed")


@pytest.mark.parametrize("base", ["base.json", sys.executable])
def test_nor_does_a_live_case_whose_call_is_invalid(cli, base):
    Path("base.json").write_bytes(to_json(result("python", {"own.mine": 1})))
    Path("own.py").write_text(CASE.format("", "driver.cuEventRecord(0, 0)"))
    row = cli("diff", base, sys.executable, "--cases=own.py", *ONE_ROUND).rows["own.mine"]
    assert row["verdict"] == "inconclusive"
    assert "CUDA_ERROR_INVALID_HANDLE" in row["reason"]


def test_each_worker_has_its_own_batch_cost_taken_off():
    def batch_cost(arm):
        return 20 + workers.started + 70 * (arm.environment == "head")

    workers = FakeWorkers(lambda *_: 300, {"a.x": 1}, batch_cost)
    pair = Pair(
        [Environment(Launch())] * 2, [info("a.x", twin=None, batch=1)], Setup("fast"), workers
    )
    ((_, times),) = time_both(pair, StopCriteria(), SILENT).values()
    assert {
        round(ns, 6) for own in times.values() for values in own.nanoseconds() for ns in values
    } == {300}


def test_the_users_pythonpath_is_kept(cli, smoke, tmp_path):
    Path("lib").mkdir()
    Path("lib/launcher.py").touch()
    Path("own.py").write_text(CASE.format("import launcher", "pass"))
    path = {"PYTHONPATH": tmp_path / "lib"}
    done = cli("diff", sys.executable, sys.executable, "--cases=own.py", *ONE_ROUND, **path)
    assert done.status == 0, done.err
    assert smoke("--bindings", sys.executable, "--cases=own.py", **path).status == 0


@pytest.mark.index
def test_bindings_on_that_path_do_not_stand_in_for_a_release(cli, tmp_path):
    Path("cuda").mkdir()
    Path("cuda/bindings").symlink_to(Path(cuda.bindings.__file__).parent)
    done = cli("diff", "13.0.3", "13.0.3", "-b", "device_get", *ONE_ROUND, PYTHONPATH=tmp_path)
    assert (done.status, done.json["head"]["cuda_bindings_version"]) == (0, "13.0.3")
