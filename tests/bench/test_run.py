"""`run` from end to end, with real workers on the host driver."""

import json
import subprocess
import sys
from pathlib import Path

import pyperf
import pytest

from cuda_overhead.bench.model import CORE_CALLS
from cuda_overhead.bench.worker.libraries import require_optimized
from cuda_overhead.support.errors import MeasurementError

QUICK = ("--driver", "host", "-q", "-n", "2", "-l", "32", "-b", "event_record")
KEYS = {
    "id", "via", "baseline", "calls", "cpp_ns", "python_ns", "overhead_ns", "low_ns", "high_ns",
    "verdict", "reason",
}  # fmt: skip


def test_every_case_runs_on_both_sides(smoke):
    done = smoke()
    assert done.status == 0, done.err
    assert (done.json["schema"], done.json["driver"], done.json["paired"]) == (1, "host", True)
    paired = [row for row in done.rows.values() if row["overhead_ns"] is not None]
    assert len(paired) >= 100
    assert {row["verdict"] for row in done.rows.values()} == {"inconclusive", "no-twin"}
    assert all(row["reason"] and row.keys() >= KEYS for row in done.rows.values())
    assert {row["faster"] for row in paired} - {None} <= done.rows.keys()


def test_core_is_the_45_cases(cli):
    rows = cli("run", "--list", "-b", "core", "--format", "json").rows
    assert {name: row["calls"] for name, row in rows.items()} == CORE_CALLS
    assert (len(rows), sum(row["twin"] is not None for row in rows.values())) == (45, 42)
    assert not list(Path().iterdir())


def test_pyperf_reads_the_files_of_separate_runs(cli):
    for side in ("cpp", "python"):
        assert cli("run", *QUICK, "-b", "device_get", "-p", "3", "--side", side).status == 0
    files = ["results-cpp.json", "results-python.json"]
    commands = [[name, files[1]] for name in ("stats", "check", "hist", "dump", "metadata")]
    for command in [*commands, ["compare_to", "-v", *files]]:
        done = subprocess.run([sys.executable, "-m", "pyperf", *command], capture_output=True)
        assert done.returncode == 0, done.stderr
        assert b"ERROR" not in done.stdout + done.stderr
    suites = [pyperf.BenchmarkSuite.load(file) for file in files]
    assert {benchmark.get_nvalue() for suite in suites for benchmark in suite} == {6}
    again = cli("compare", *files, "--format", "json")
    assert not again.json["paired"]
    assert "not interleaved" in again.err


def test_metadata_names_the_setting_and_no_path(cli):
    cli("run", *QUICK, "-p", "1", "--target", "2us", CUDA_OVERHEAD_HOST_CC="9.0")
    text = Path("results-python.json").read_text()
    metadata = pyperf.Benchmark.loads(text).get_metadata()
    assert metadata.keys() >= {
        "run_id", "calls", "unmeasured", "driver", "driver_version", "gpu", "source_hash",
        "cuda_bindings_version", "python_version", "cpp_compiler", "cuda_overhead_version",
        "cpp_flags", "reference_ns", "empty_loop_ns",
    }  # fmt: skip
    assert (metadata["target_ns"], metadata["cuda_overhead_format"]) == (2000, 1)
    assert metadata["compute_capability"] == "9.0"
    assert "hostname" not in metadata
    assert sys.prefix not in text


def test_compare_repeats_the_run_and_the_pair_is_kept(cli):
    first = cli("run", *QUICK, "-p", "8", "--format", "json")
    assert first.rows["event.event_record"]["low_ns"] is not None
    before = Path("results-cpp.json").read_bytes()
    cli("run", *QUICK, "-p", "1", "--side", "cpp")
    assert Path("results-cpp.json.bak").read_bytes() == before
    again = cli("compare", *sorted(Path("results/runs").glob("*/*.json")), "--format", "json")
    assert again.json == first.json


@pytest.mark.parametrize(("capability", "skipped"), [("9.0", 1), ("8.0", 3)])
def test_an_older_device_skips_tensor_maps(smoke, capability, skipped):
    done = smoke("-b", "tensormap", "-b", "device_get", CUDA_OVERHEAD_HOST_CC=capability)
    reasons = [row["reason"] for row in done.rows.values() if row["verdict"] == "skipped"]
    assert (done.status, len(reasons)) == (0, skipped)
    assert all(f"the device has {capability}" in reason for reason in reasons)
    saved = json.loads(Path("results-python.json").read_text())["metadata"]["unmeasured"]
    assert len(json.loads(saved)) == skipped


def test_isolated_uses_a_stock_runner(smoke):
    done = smoke("--isolated", "-b", "event_record")
    assert done.status == 0, done.err
    assert done.rows["event.event_record"]["python_ns"] > 0
    assert pyperf.Benchmark.load("results-cpp.json").get_metadata()["method"] == "isolated"


def test_one_side_goes_to_the_named_file(smoke):
    assert smoke("-b", "device_get", "--side", "cpp", "-o", "a b.json.gz").status == 0
    assert pyperf.Benchmark.load("a b.json.gz").get_name() == "ctx_device.device_get"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-b", "event_recrod"], "Did you mean event.event_record?"),
        (["-b", "cuEventRecord"], "Did you mean event.event_record?"),
        (["--target", "1"], "with a unit"),
        (["-p", "0"], "1 or more"),
        (["-o", "x.json"], "--side"),
        (["--affinity", "9999"], "CPU 9999"),
        (["--device", "3"], "no device 3"),
        (["--output-dir", "results-cpp.json/below"], "cannot write"),
        (["--output-dir", "/proc/results"], "cannot write"),
        (["--fats"], "unrecognized"),
    ],
)
def test_bad_arguments_leave_earlier_results(smoke, arguments, message):
    Path("results-cpp.json").write_text("earlier")
    done = smoke(*arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("optimized", "flags"), [(False, "-g"), (True, "-O2 -Og"), (True, "-O3 -fsanitize=address")]
)
def test_an_unoptimised_build_refuses(optimized, flags):
    with pytest.raises(MeasurementError, match="not an optimised build"):
        require_optimized(optimized, flags)


def test_the_three_ways_to_start_agree():
    starts = [
        [sys.executable, "-m", "cuda_overhead"],
        [sys.executable, Path(__file__).parents[2] / "runner.py"],
        [Path(sys.executable).with_name("cuda-overhead")],
    ]
    (text,) = {subprocess.check_output([*start, "--help"], text=True) for start in starts}
    assert "selftest" in text


def test_pageable_copies_to_the_device_are_timed_singly(smoke):
    smoke("-b", "memcpy_htod", "-b", "memcpy_htod_address")
    for side in ("cpp", "python"):
        suite = pyperf.BenchmarkSuite.load(f"results-{side}.json")
        assert [benchmark.get_metadata()["batch"] for benchmark in suite] == [1, 1]


def test_a_case_that_fails_only_under_pyperf_gives_its_own_error(smoke):
    Path("own.py").write_text(
        "import sys\nfrom cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    assert 'pyperf' not in sys.modules, 'planted'\n    list(bench.loop())\n"
    )
    assert (
        "AssertionError: planted"
        in smoke("--isolated", "--cases=own.py").rows["own.mine"]["reason"]
    )
