"""`explain`, `diff --explain`, a sweep's steps, and the summary that leads a run."""

import json
import sys
from pathlib import Path

import pytest
from packaging.version import Version

from cuda_overhead.bench.explain.breakdown import Breakdown, why_changed
from cuda_overhead.bench.explain.parts import DRIVER, LOOP, Part, parts_of
from cuda_overhead.bench.explain.stacks import Cost, Frame, stacks_of
from cuda_overhead.bench.worker.instruments.stacks import Function
from cuda_overhead.gate.environments.releases import releases_between
from cuda_overhead.gate.versions.changes import with_changes
from cuda_overhead.support.tools import find_tool
from fakes import series, write_pair

needs_valgrind = pytest.mark.skipif(not find_tool("valgrind"), reason="needs valgrind")
OWN = """
from cuda.bindings import driver
from cuda_overhead import case
def helper():
    for _ in range(200):
        pass
@case
def slow(bench):
    for _ in bench.loop():
        helper(), helper()
        driver.cuCtxGetCurrent()
"""
DUMP = """ob=(1) /lib/a.so
fn=(1) outer
0 {own}
cob=(2) /lib/b.so
cfn=(2) inner'outer
calls={calls} 0
0 999
ob=(2)
fn=(2)
0 {inner}
"""


def test_a_profile_is_the_difference_of_two_loops():
    pair = [DUMP.format(own=5 + 10 * n, calls=2 * n, inner=30 * n).encode() for n in (4, 8)]
    outer, inner = Frame("outer", "/lib/a.so"), Frame("inner", "/lib/b.so")
    assert stacks_of(pair, 4) == {(outer,): Cost(10, 0), (outer, inner): Cost(30, 2)}


def stack(text):
    places = {
        "0x": "/site-packages/cuda/bindings/driver.so",
        "cu": "/libcuda.so.1",
        "py": "/_native.so",
    }
    return tuple(Frame(name, places.get(name[:2], "/bin/python3.11")) for name in text.split())


def test_each_instruction_goes_to_one_part():
    loop, way_in = (
        "_PyEval_EvalFrameDefault",
        "_PyEval_EvalFrameDefault 0x1 PyObject_VectorcallDict",
    )
    plain = {
        loop: (100, 0),
        f"{loop} 0x1": (50, 1),
        f"{loop} 0x1 cuEventRecord": (2, 1),
        f"{loop} 0x1 PyEval_SaveThread": (10, 1),
        f"{loop} 0x1 PyEval_SaveThread drop_gil": (90, 1),
        f"{loop} 0x1 PyNumber_Long": (20, 2),
        f"{loop} 0x1 PyNumber_Long 0x2 PyLong_FromLong": (30, 2),
        way_in: (200, 1),
        f"{way_in} {loop}": (300, 1),
    }
    named = plain | {
        f"{way_in} python_frame<0>": (9, 1),
        f"{way_in} python_frame<0> {loop}": (300, 1),
    }
    del named[f"{way_in} {loop}"]
    stacks = ({stack(text): Cost(*cost) for text, cost in each.items()} for each in (plain, named))
    parts = parts_of(
        *stacks, [Function("Enum.__new__", "/lib/python3.11/site-packages/a/enum.py", 1)]
    )
    assert {name: (part.instructions, part.calls) for name, part in parts.items()} == {
        LOOP: (100, 1),
        "the binding's own code": (50, 1),
        DRIVER: (2, 1),
        "releasing and taking the GIL": (100, 1),
        "converting arguments": (50, 2),
        "Python: Enum.__new__ (a/enum.py)": (500, 1),
    }


@pytest.mark.parametrize(
    ("head", "sentence"),
    [
        (
            {"a": 900, "Python: f (x.py)": 1570},
            "It now runs f (x.py) in Python: about 1,570 of its 2,470",
        ),
        ({"a": 1005}, "about as many instructions as before"),
        (
            {"a": 500, "b": 50},
            "It spends about 500 of its 550 instructions on a, where it spent 1,000",
        ),
    ],
)
def test_why(head, sentence):
    base, head = (
        Breakdown(1, {n: Part(i) for n, i in own.items()}, {(): 1}) for own in ({"a": 1000}, head)
    )
    assert sentence in why_changed(base, head)


@needs_valgrind
@pytest.mark.valgrind
def test_a_users_helper_is_named_and_the_page_draws_it(cli):
    Path("own.py").write_text(OWN)
    done = cli("explain", "--cases", "own.py", "--format", "json")
    (case,) = done.json["cases"]
    first = case["parts"][0]
    assert (first["name"], first["calls"]) == ("Python: helper (own.py)", 2) and first[
        "share"
    ] > 0.8
    assert sum(part["instructions"] for part in case["parts"]) == pytest.approx(
        case["instructions"], abs=1
    )
    (profile,) = json.loads(Path("results/explain.speedscope.json").read_text())["profiles"]
    assert sum(profile["weights"]) == pytest.approx(case["instructions"], rel=0.02)
    assert cli("report", "results", "-o", "page.html").status == 0
    assert 'class="stack"' in Path("page.html").read_text()


def test_without_valgrind_it_gives_the_functions_and_the_calls(cli, monkeypatch):
    monkeypatch.setattr("cuda_overhead.bench.explain.breakdown.find_tool", lambda _: None)
    done = cli("explain", "-b", "event_record")
    assert "FastEnum.__new__" in done.out and "the driver: cuEventRecord" in done.out
    assert "Install valgrind" in done.out


def test_it_needs_a_case_or_a_miss(cli):
    assert (done := cli("explain")).status == 2 and "Name one with -b" in done.err


@needs_valgrind
@pytest.mark.index
def test_a_diff_finds_why_an_event_record_got_slower(cli):
    flags = "-b event_record -b ctx_get_current --metric instructions --explain --format json"
    rows = cli("diff", "13.1.1", "13.2.0", *flags.split()).rows
    assert "It now runs FastEnum.__new__" in rows["event.event_record"]["why"]
    assert "FastEnum" not in (rows["ctx_device.ctx_get_current"]["why"] or "")


@pytest.mark.index
def test_a_range_holds_the_releases_between_its_ends():
    found = releases_between(Version("13.0.2"), Version("13.1.1"))
    assert (found[0], found[-1], sorted(set(found))) == (
        Version("13.0.2"),
        Version("13.1.1"),
        found,
    )
    assert Version("13.0.3") in found and releases_between(Version("99.0"), None) == []


def test_a_release_is_changed_only_if_it_differs_from_the_one_before():
    def row(version, ratio, **stored):
        return {
            "case": "a",
            "source": "h",
            "version": version,
            "ratio_low": 0.9 * ratio,
            "ratio_high": 1.1 * ratio,
            **stored,
        }

    rows = [
        row("v13.10.0", 1.0),
        row("v13.1.0", 1.0),
        row("v13.2.0", 2.5, since="v13.1.0", changed="slower", why="Because."),
        row("v13.3.0", 1.9, since="v13.2.0", changed="same", why=""),
        row("v13.4.0", 2.2),
    ]
    found = [(each["changed"], each["why"]) for each in with_changes(rows)]
    assert found == [
        ("faster", None),
        (None, None),
        ("slower", "Because."),
        (None, None),
        (None, None),
    ]


@pytest.fixture
def compared(cli, tmp_path):
    python = {
        "a.quick": series(300, functions="cuLaunchKernel"),
        "a.wide": series(9000, functions="cuLaunchKernel", faster="a.absent"),
        "a.slow": series(5000, functions="cuLaunchKernel", faster="a.quick"),
        "a.query": series(2000, functions="cuQuery"),
        "a.compile": series(49e6),
        "a.mine": series(1250, baseline="a.slow"),
        **{f"b.fine_{number}": series(100) for number in range(20)},
    }
    write_pair(
        tmp_path, dict.fromkeys(python.keys() - {"a.mine"}, 10) | {"a.compile": 49.2e6}, python
    )
    return lambda *flags: cli("compare", "cpp.json", "python.json", *flags)


def test_the_answer_comes_first(compared):
    lines = [" ".join(line.split()) for line in compared().out.splitlines()]
    assert lines[0].startswith(
        "3 of 26 cases miss the target of 1 µs a call. The worst adds 8.99 µs."
    )
    first = lines.index("Misses, by function") + 3
    assert lines[first] == "cuLaunchKernel 2 a.wide 8.99 µs for a.slow, do as a.quick 4.70 µs"
    assert lines[first + 1] == "cuQuery 1 a.query 1.99 µs no known remedy"
    rows = [line for line in lines if line.startswith("a.")]
    assert [row.split()[0] for row in rows[:3]] == ["a.wide", "a.slow", "a.query"]
    text = "\n".join(lines)
    assert "a.absent" not in text and "4.0 times faster than a.slow" in text
    assert "too small to see beside the call's own time" in text and " -" not in "".join(rows)


def test_a_terminal_folds_passing_rows_and_programs_get_them_all(compared, monkeypatch):
    assert [row["id"] for row in compared("--format", "json").json["cases"]][:2] == [
        "a.compile",
        "a.mine",
    ]
    chosen = compared("--format", "json", "--only", "over", "--sort", "overhead").json["cases"]
    assert [row["id"] for row in chosen] == ["a.wide", "a.slow", "a.query"]
    assert "b.fine_3" in compared().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "b.fine_3" not in (folded := compared().out) and "22 more are within" in folded
    assert "b.fine_3" in compared("--all").out
