"""`diff`: its statistics with fixed data, and the whole command between interpreters."""

import itertools
import random
import site
import sys
import venv
from pathlib import Path

import pytest

from cuda_overhead.bench.engine.schedule import Effort, Group, Schedule
from cuda_overhead.bench.model import LANGUAGES, ROLES, ArmId, Form, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.write import to_json
from cuda_overhead.gate.diff.by_time import time_both, weigh
from cuda_overhead.gate.diff.change import (
    Change,
    Evidence,
    build_change,
    check_failure,
)
from cuda_overhead.gate.diff.pair import Pair, StopCriteria
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import SILENT
from cuda_overhead.support.tools import find_tool
from fakes import FakeWorkers, in_rounds, info, result, series

# The environment whose folder is named "head" makes 51 calls for the other's 50.
CASES = """
import sys
from cuda.bindings import driver
from cuda_overhead import case
IS_HEAD = sys.prefix.endswith("head")

@case
def planted(bench):
    calls, call = range(50 + IS_HEAD), driver.cuCtxGetCurrent
    for _ in bench.loop():
        for _ in calls:
            call()

@case(twin="graph.no_graph_8_kernels")
def cached(bench):
    for _ in bench.loop():
        if IS_HEAD:
            driver.cuCtxGetCurrent()

@case
def broken(bench):
    assert not IS_HEAD
    list(bench.loop())
"""
ONE_ROUND = ("-p", "1", "--budget", "0.01", "--driver", "host", "--format", "json")


def times(base, head, twin=10):
    """The same slices in each of 16 rounds, unless a list gives each round's."""
    costs = {("base", "python"): base, ("head", "python"): head}
    found = {
        key: [[ns] * 4 for ns in c] if isinstance(c, list) else [[c] * 4] * 16
        for key, c in costs.items()
    }
    return found | {(role, "cpp"): [[twin]] * 16 for role in ROLES}


def change(timed, shared_twin):
    return build_change(
        Form("a"), weigh({key: in_rounds(own) for key, own in timed.items()}, shared_twin, 1), 0.05
    )


@pytest.fixture
def interpreters(tmp_path):
    """Two environments that see this one's packages."""
    for name in ("base", "head"):
        venv.create(tmp_path / name, symlinks=True)
        (folder,) = (tmp_path / name).glob("lib/*/site-packages")
        (folder / "outer.pth").write_text(
            f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
        )
    (tmp_path / "own.py").write_text(CASES)
    return [tmp_path / name / "bin" / "python" for name in ("base", "head")]


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.06, 0.2, "slower"),
        (-0.2, -0.06, "faster"),
        (-0.04, 0.04, "same"),
        (0.04, 0.2, "inconclusive"),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, verdict):
    assert build_change(Form("a"), Evidence(1, 1, 0, (low, high)), 0.05).verdict == verdict


def test_a_shared_twin_is_taken_off():
    rounds = times(1100, 1150, twin=1000)
    assert change(rounds, True).change == pytest.approx(0.5)
    assert change(rounds, False).verdict == "same"


def test_a_slow_machine_does_not_hide_a_change_behind_a_heavy_twin():
    states = [1, 1.8, 1.8, 1.8]
    costs = zip(itertools.product(ROLES, LANGUAGES), (2000, 2200, 2000, 2220), strict=True)
    row = change({key: [[cost * state for state in states]] * 16 for key, cost in costs}, True)
    assert (row.verdict, row.change) == ("slower", pytest.approx(0.1))


def test_an_overhead_lost_in_the_twins_noise_is_never_the_same():
    noise = random.Random(1)
    slices = [noise.gauss(9010, 50) for _ in range(32)]
    row = change(times(slices[::2], slices[1::2], twin=9000), True)
    assert (row.verdict, row.less_twin) == ("inconclusive", True)
    assert "twin" in row.reason


def test_a_row_with_no_shared_twin_is_marked(cli):
    flags = ("-b", "nvrtc_create_program", "-b", "device_get", "-p", "1", "--budget", "0.01")
    done = cli("diff", sys.executable, sys.executable, *flags, "--driver=host", "--format=md")
    assert "nvrtc_create_program † |" in done.out.replace("\\", "")
    assert done.out.count("†") == 2  # that row, and the key


def planned(group, base=64, head=64):
    schedule = Schedule([group], Effort(values=6, slow_values=1), ROLES)
    loops = {arm: base if arm.environment == "base" else head for arm in schedule.arms()}
    return [piece for piece in schedule.round(0, loops) if not piece.warmup]


def test_base_and_head_get_the_same_places_in_the_order():
    def order(group, language):
        return "".join(p.arm.environment[0] for p in planned(group) if p.arm.language == language)

    both = Group((ArmId("a"), ArmId("a", language="cpp")))
    assert order(both, "python") == order(both, "cpp") == "hbbhbhhb" * 3
    assert order(Group((ArmId("a", language="cpp"),), seldom=True), "cpp") == "hb"


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [(7, 8, (7, 1)), (8, 7, (7, 1)), (1, 1000, (1, 1)), (1000, 1, (1000, 125))],
)
def test_both_run_one_slice_unless_they_are_far_apart(own, other, expected):
    slices = planned(Group((ArmId("a"),)), own, other)
    assert {(p.loops, p.lead) for p in slices if p.arm.environment == "base"} == {expected}


def test_a_case_that_does_less_than_its_twin_is_compared_whole():
    row = change(times(20, 30, twin=25), True)
    assert (row.less_twin, row.base, row.change) == pytest.approx((False, 20, 0.5))


def test_only_undecided_cases_get_more_rounds_until_the_budget_ends():
    spread = {"a.clear": (1.2, 0.01), "a.noisy": (1.0, 0.08), "a.edge": (1.05, 0.05)}

    def cost(arm, worker):
        factor = random.Random(f"{arm.case} {worker}").gauss(*spread[arm.case])
        return 100 * factor if arm.environment == "head" else 100

    workers, cases = FakeWorkers(cost), [info(name, twin=None) for name in spread]
    pair = Pair([Environment(Launch())] * 2, cases, Setup("fast"), workers)
    found = time_both(pair, StopCriteria(budget_seconds=99), SILENT, lambda: workers.started / 2)
    clear, noisy, edge = (build_change(form, own, 0.05) for form, (own, _) in found.items())
    assert [row.verdict for row in (clear, noisy, edge)] == ["slower", "same", "inconclusive"]
    assert 16 == clear.rounds < noisy.rounds < edge.rounds == 100


def test_a_worker_copies_the_bindings_code_and_they_still_work(python):
    code = """
from cuda.bindings import driver
from cuda_overhead.bench.worker.placement import copy_code
print([copy_code(), int(driver.CUstream(5))])
"""
    copied, handle = python(code)
    assert (copied > 1_000_000, handle) == (True, 5)


@pytest.mark.parametrize(
    ("action", "outcome"),
    [("[7]", [7]), ("1 / 0", "division by zero"), ("os._exit(9)", "it crashed under callgrind")],
)
def test_a_counted_case_leaves_nothing_behind_but_its_outcome(python, action, outcome):
    code = f"""
import json, os
from cuda_overhead.support.errors import CaseError
from cuda_overhead.bench.worker.instruments.callgrind import in_copy
ran = []
try:
    outcome = in_copy(lambda: ran.append(1) or {action})
except CaseError as error:
    outcome = str(error)
print(json.dumps([ran, outcome]))
"""
    assert python(code) == [[], outcome]


def test_what_fails_a_check():
    same, unsure = Change("a", verdict="same"), Change("b", verdict="inconclusive")
    assert check_failure([same, unsure, Change("c", failed_in="base")], strict=False) is None
    assert check_failure([same, unsure], strict=True) == "1 of 2 inconclusive"
    assert check_failure([same, Change("e", only_base=True)], False) == "HEAD lacks or skips e"
    assert check_failure([unsure], strict=False) == "no row was decided"
    assert check_failure([same, Change("d", verdict="slower")], strict=False) == "1 of 2 slower"


def test_saved_results_are_unpaired_and_widened(cli):
    base = {"a.slow": 100, "a.close": 100, "a.gone": 100, "a.edited": series(100, source_hash="1")}
    head = {"a.slow": 200, "a.close": 108, "a.edited": series(900, source_hash="2")}
    for name, costs in (("base.json", base), ("head.json", head)):
        Path(name).write_bytes(to_json(result("python", costs)))
    done = cli("diff", "base.json", "head.json", "--check", "--format", "json")
    assert (done.status, done.json["paired"], done.json["unit"]) == (1, False, "ns")
    assert {
        name: (row["verdict"], row["reason"])
        for name, row in done.rows.items()
        if name != "a.close"
    } == {
        "a.slow": ("slower", None),
        "a.gone": ("not-compared", "HEAD lacks it"),
        "a.edited": ("not-compared", "its source changed"),
    }
    assert done.rows["a.close"]["verdict"] == "inconclusive"
    assert list(cli("diff", "base.json", "head.json", "-b", "slow", "--format", "json").rows) == [
        "a.slow"
    ]
    assert "| **a.slow** |" in cli("diff", "base.json", "head.json", "--format", "md").out


def test_a_saved_result_beside_an_interpreter(cli, smoke):
    smoke("-b", "device_get")
    flags = ("-b", "device_get", "--driver", "host", "--format", "json")
    done = cli("diff", "results-python.json", sys.executable, *flags)
    assert (done.status, done.json["paired"]) == (0, False)
    assert done.rows["ctx_device.device_get"]["head"] > 0
    assert "C++ side" in cli("diff", "results-cpp.json", sys.executable).err


def test_two_interpreters_and_a_case_that_fails_in_head_alone(cli, interpreters):
    flags = ("--cases", "own.py", "-b", "own", "-b", "event_record", "-p", "2", "--budget", "0.01")
    done = cli("diff", *interpreters, *flags, "--driver", "host", "--check", "--format", "json")
    assert (done.status, done.json["paired"]) == (1, True)
    assert "own.broken failed in HEAD alone" in done.err
    assert (done.rows["event.event_record"]["rounds"], done.rows["own.planted"]["less_twin"]) == (
        2,
        False,
    )


@pytest.mark.parametrize("having", [0, 1])
def test_a_case_file_that_imports_on_one_side_only(cli, interpreters, having):
    (folder,) = interpreters[having].parents[1].glob("lib/*/site-packages")
    (folder / "launcher.py").touch()
    Path("own.py").write_text(f"import launcher\n{CASES}")
    Path("good.py").write_text(CASES)
    flags = ("--cases", "own.py", "--cases", "good.py", "-b", "planted", *ONE_ROUND)
    rows = cli("diff", *interpreters, *flags).rows
    assert rows["own.planted"]["failed_in"] == ("head", "base")[having]
    assert "own.py, line 1 `import launcher`" in rows["own.planted"]["reason"]
    assert rows["good.planted"]["rounds"] == 1


def test_a_file_may_take_a_later_ones_baseline_beside_one_that_fails(cli, interpreters):
    Path("first.py").write_text(CASES.replace("@case\n", '@case(baseline="last.planted")\n'))
    Path("own.py").write_text(f"{CASES}\nassert IS_HEAD")
    Path("last.py").write_text(CASES)
    files = [f"--cases={name}.py" for name in ("first", "own", "last")]
    rows = cli("diff", *interpreters, *files, "-b", "planted", *ONE_ROUND).rows
    assert (rows["first.planted"]["rounds"], rows["own.planted"]["failed_in"]) == (1, "base")


def test_a_case_file_that_imports_on_neither_side(cli, interpreters):
    Path("own.py").write_text("import launcher")
    done = cli("diff", *interpreters, "--cases", "own.py", *ONE_ROUND)
    assert (done.status, "No module named 'launcher'" in done.err) == (2, True)


def test_a_case_that_only_head_declares_is_listed(cli, interpreters):
    Path("own.py").write_text(f"{CASES}\nif not IS_HEAD:\n    del planted\n")
    done = cli("diff", *interpreters, "--cases", "own.py", "-b", "planted", *ONE_ROUND)
    assert (done.status, done.rows["own.planted"]["verdict"]) == (0, "not-compared")
    assert done.rows["own.planted"]["reason"].startswith("skipped in BASE: its file does not")


def test_a_case_that_the_sides_declare_differently_is_not_compared(cli, interpreters):
    Path("own.py").write_text(CASES.replace("@case\n", "@case(batch=8 + IS_HEAD)\n"))
    rows = cli("diff", *interpreters, "--cases", "own.py", "-b", "planted", *ONE_ROUND).rows
    assert "its source differs" in rows["own.planted"]["reason"]


@pytest.mark.parametrize("patterns", [(), ("-b", "gone")])
def test_a_saved_case_that_head_lacks_is_listed(cli, patterns):
    Path("own.py").write_text(CASES)
    Path("base.json").write_bytes(to_json(result("python", {"own.gone": 100, "a.other": 100})))
    rows = cli("diff", "base.json", sys.executable, "--cases=own.py", *patterns, *ONE_ROUND).rows
    assert (rows["own.gone"]["reason"], "a.other" in rows) == ("HEAD lacks it", False)


@pytest.mark.valgrind
@pytest.mark.skipif(not find_tool("valgrind"), reason="needs valgrind")
def test_instructions_find_two_percent(cli, interpreters):
    flags = ("--cases", "own.py", "-b", "planted", "-b", "event_record", "--threshold", "1%")
    flags += ("-b", "cached")
    done = cli("diff", *interpreters, *flags, "--metric", "instructions", "--format", "json")
    assert done.rows["own.planted"]["change"] == pytest.approx(0.02, abs=0.002)
    assert [row["verdict"] for row in done.rows.values()] == ["same", "slower", "slower"]
    assert not done.rows["own.cached"]["less_twin"]
    assert 500 < done.rows["event.event_record"]["base"] < 10_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere", "13.0.3"], "'nowhere' is not a cuda-bindings version"),
        (["/bin/true", "/bin/true"], "is not CPython"),
        ([".", "."], "Name your own with --cases"),
        (["a", "b", "--threshold", "5"], "such as 5%"),
    ],
)
def test_bad_sides(cli, arguments, message):
    done = cli("diff", *arguments, "--driver", "host")
    assert done.status == 2
    assert message in done.err


def test_without_valgrind_it_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setattr("cuda_overhead.support.tools.find_tool", lambda _: None)
    done = cli("diff", "13.0.3", "13.5.1", "--metric", "instructions")
    assert done.status == 3
    assert "apt install valgrind" in done.err


def test_another_interpreter_runs_this_release_and_not_its_own_install(smoke, interpreters):
    Path("own.py").write_text(
        f"{CASES}\nimport cuda_overhead\nassert 'kits' in cuda_overhead.__file__"
    )
    done = smoke("--bindings", interpreters[0], "--cases", "own.py", "-b", "planted")
    assert done.status == 0, done.err
