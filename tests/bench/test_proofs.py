"""`verify`, `selftest` and `doctor`."""

from dataclasses import replace
from pathlib import Path

import pytest

from cuda_overhead.bench.doctor import describe_noise, read_tuning
from cuda_overhead.bench.engine.pool import Member
from cuda_overhead.bench.engine.schedule import Effort
from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Delay, Setup
from cuda_overhead.bench.selftest.trials import Trial, assess, run_trials, tune
from cuda_overhead.stats.estimate import Estimate
from cuda_overhead.support.progress import SILENT

PLANTED = """
import ctypes
from cuda.bindings import driver
from cuda_overhead import case
from cuda_overhead.benchmarks._kernels import time_launch

@case(twin="event_record")
def right(bench):
    for _ in bench.loop():
        driver.cuEventRecord(bench.event(), bench.stream())

@case(twin="event_query")
def wrong_twin(bench):
    for _ in bench.loop():
        driver.cuEventSynchronize(bench.event())

@case(twin="event_record")
def wrong_stream(bench):
    for _ in bench.loop():
        driver.cuEventRecord(bench.event(), 0)

@case(twin="launch_512_ints")
def wrong_parameter(bench):
    return time_launch(bench, "take_512_ints", ((123,) * 511 + (124,), (ctypes.c_int,) * 512))

@case(twin="ctx_push_pop")
def missing_call(bench):
    for _ in bench.loop():
        driver.cuCtxPushCurrent(bench.context())

@case(calls=["cuEventQuery"])
def undeclared_call(bench):
    for _ in bench.loop():
        driver.cuCtxGetCurrent()
        status = driver.cuEventQuery(bench.event())
    return status

@case(batch=0)
def leak(bench):
    for _ in bench.loop():
        driver.cuMemAlloc(8)

@case
def leak_in_set_up(bench):
    stream = bench.once(lambda _: driver.cuStreamCreate(0)[1])
    for _ in bench.loop():
        driver.cuStreamQuery(stream)

@case
def overrun(bench):
    for _ in bench.loop():
        driver.cuMemcpyHtoD(bench.memory(8), bytes(9), 9)
"""


def test_verify_passes_every_case_that_reaches_the_driver(cli):
    done = cli("verify", "--format", "json")
    assert done.status == 0, [row for row in done.rows.values() if row["verdict"] == "failed"]
    passed = [row for row in done.rows.values() if row["verdict"] == "passed"]
    assert len(passed) >= 100
    assert all(row["calls_compared"] >= 3 for row in passed)
    others = {name: row["verdict"] for name, row in done.rows.items() if row not in passed}
    assert set(others.values()) == {"not-compared"}
    assert {name.split(".")[0] for name in others} == {"enum", "nvrtc", "objects"}
    assert not any(row["id"].startswith(("enum", "nvrtc")) for row in passed)


def test_verify_catches_what_is_planted(cli):
    Path("planted.py").write_text(PLANTED)
    done = cli("verify", "--cases", "planted.py", "--format", "json")
    assert (done.status, done.rows["planted.right"]["verdict"]) == (1, "passed")
    for name, reason in {
        "wrong_twin": "cuEventQuery in C++ and cuEventSynchronize in Python",
        "wrong_stream": "the argument hStream",
        "wrong_parameter": "kernelParams[511] is 0x7b in C++ and 0x7c in Python",
        "missing_call": "cuCtxPopCurrent_v2 in C++",
        "undeclared_call": "it calls cuCtxGetCurrent",
        "leak": "the Python loop leaks 3 × device memory",
        "leak_in_set_up": "its set-up leaks 1 × stream",
        "overrun": "cuMemcpyHtoD returned CUDA_ERROR_INVALID_VALUE",
    }.items():
        assert done.rows[f"planted.{name}"]["verdict"] == "failed"
        assert reason in done.rows[f"planted.{name}"]["reason"]


@pytest.mark.parametrize(
    ("real", "measured", "half_width", "reason"),
    [
        (50, 59, 2, None),
        (50, 61, 2, "off by +11.0 ns"),
        (900, 860, 30, None),
        (900, 850, 30, "off by -50.0 ns"),
        (1100, 1100, 150, "should be over"),
        (0, -11, 1, "off by -11.0 ns"),
    ],
)
def test_selftest_tolerances(real, measured, half_width, reason):
    trial = Trial("python", 32, real, Delay("spin", real), [], [])
    found = Estimate(100, 100 + measured, (measured - half_width, measured + half_width))
    check = assess(trial, found, real)
    assert check.passed == (reason is None)
    assert reason is None or reason in check.reason


def test_one_failed_check_fails_the_selftest(cli, selftest_checks):
    done = cli("selftest", "--driver", "host")
    assert (done.status, done.out.splitlines()[-1]) == (0, "1 of 1 checks passed")
    selftest_checks.append(replace(selftest_checks[0], passed=False, reason="it is off"))
    done = cli("selftest", "--driver", "host")
    assert (done.status, done.out.splitlines()[-1]) == (1, "1 of 2 checks passed")
    assert "it is off" in done.out


def test_selftest_times_every_delay_both_ways():
    member = Member(Launch(), Setup("fast"))
    trials, plain = run_trials([tune(member, "spin")], member, Effort(1, 2), SILENT)
    assert {(t.language, t.batch, t.nominal_ns) for t in trials} == {
        (side, batch, nominal)
        for side in ("cpp", "python")
        for batch in (0, 32)
        for nominal in (0, 50, 300, 900, 1100)
    }
    assert all(len(t.delayed.rounds[0].values) == 2 and plain[t.delay] for t in trials)
    assert all(t.delayed is not t.baseline for t in trials)


def test_doctor_passes_without_optional_tools(cli):
    done = cli("doctor", "--driver", "host", "--format", "json", PATH="/nonexistent")
    checks = {check["check"]: check for check in done.json["checks"]}
    assert done.status == 0
    assert checks["driver"]["finding"] == "host, because --driver host was given"
    assert checks.keys() >= {"cuda.bindings", "noise", "nsys", "valgrind"}
    assert any(name.startswith("tuning") for name in checks)
    assert all(check["remedy"] for check in checks.values() if check["state"] != "ok")


def test_doctor_gives_the_remedy_for_a_broken_driver(cli, disguised_driver):
    fault = "cuInit:always:1:803"
    done = cli("doctor", LD_LIBRARY_PATH=disguised_driver, CUDA_OVERHEAD_HOST_FAULT=fault)
    assert done.status == 3
    assert "Reboot" in done.out


def test_doctor_reads_pyperfs_advice_and_the_noise():
    text = "System state\n====\n\nASLR: Full\nTurbo: on\n\nAdvices\n===\n\nTurbo: Disable it\n"
    assert [(d.state, d.remedy) for d in read_tuning(text)] == [
        ("ok", None),
        ("note", "Disable it"),
    ]
    assert describe_noise([100] * 3 + [150] * 7).state == "note"
    assert describe_noise([100] * 10).state == "ok"
