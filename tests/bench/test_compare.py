"""`compare`: verdicts, warnings and output formats."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pytest

from cuda_overhead.bench.results.write import to_json
from fakes import foreign, result, series, write_pair

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def pair(tmp_path):
    python = {"a.quick": 110, "a.slow": series(2010, faster="a.quick")}
    return write_pair(tmp_path, {"a.quick": 10, "a.slow": 10}, python)


def test_the_table_marks_rows_over_the_target_and_counts_last(cli, pair):
    done = cli("compare", *pair)
    lines = done.out.splitlines()
    assert done.status == 0
    assert lines[1].startswith("Driver: host")
    assert [line.split()[0] for line in lines if "◀" in line] == ["a.slow"]
    assert lines[-2:] == ["(1) faster: a.quick", "2 cases: 1 within, 1 over, 0 inconclusive"]


def test_check_fails_after_the_report(cli, pair):
    done = cli("compare", *pair, "--check", "--format", "json")
    assert (done.status, done.rows["a.slow"]["overhead_ns"]) == (1, pytest.approx(2000))
    assert cli("compare", *pair, "--check", "--target", "3us").status == 0


def test_check_fails_when_nothing_is_decided(cli, tmp_path):
    done = cli("compare", *write_pair(tmp_path, {"a.x": 10}, {"a.x": 1010}), "--check")
    assert done.status == 1
    assert "no row was decided" in done.err


@pytest.mark.parametrize(
    ("metadata", "warning", "verdict"),
    [
        ({"run_id": "two"}, "not interleaved", "within"),
        ({"driver": "gpu"}, "different drivers", "inconclusive"),
        ({"side": "cpp"}, "Both files hold the C++ side", "inconclusive"),
        ({"machine_id": "b"}, "different machines", "within"),
        ({"partial": "the run was interrupted"}, "partial", "within"),
    ],
)
def test_files_that_do_not_belong_together(cli, metadata, warning, verdict):
    Path("c").write_bytes(to_json(result("cpp", {"a.x": 10}, machine_id="a")))
    Path("p").write_bytes(to_json(result("python", {"a.x": 110}, **metadata)))
    done = cli("compare", "c", "p", "--format", "json")
    assert warning in done.err
    assert done.rows["a.x"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("reference_ns", "python", "warns"),
    [(180, "3.12", True), (101, "3.12", False), (180, "3.13", False)],
)
def test_the_reference_slices_show_a_change_of_speed(cli, reference_ns, python, warns):
    def beside(ns, reference):
        plain = series(ns)
        rounds = (replace(r, references=(reference / 1e9,) * 3) for r in plain.rounds)
        return {"a.x": replace(plain, rounds=tuple(rounds))}

    # A stored file's reference_ns may be the time of another workload.
    stored = result("cpp", beside(10, 100), python_version="3.12", reference_ns=400.0)
    fresh = result(
        "python",
        beside(110, reference_ns),
        run_id="two",
        python_version=python,
        reference_ns=reference_ns,
    )
    Path("c").write_bytes(to_json(stored))
    Path("p").write_bytes(to_json(fresh))
    done = cli("compare", "c", "p", "--format", "json")
    assert done.status == 0
    assert ("speed differed" in done.err) == warns


def test_an_edited_case_gets_no_verdict(cli, tmp_path):
    sides = ({"a.x": series(10, source_hash="old")}, {"a.x": series(99, source_hash="new")})
    done = cli("compare", *write_pair(tmp_path, *sides, run_id="two"), "--format", "json")
    assert "sources differ" in done.err
    assert "edited" in done.rows["a.x"]["reason"]


def test_our_swapped_files_are_read_the_right_way_round(cli, pair):
    done = cli("compare", *reversed(pair), "--format", "json")
    assert "swapped" in done.err
    assert done.rows["a.slow"]["verdict"] == "over"


def test_files_of_nvidias_suite(cli):
    two_calls = "memory.mem_alloc_free"
    Path("c").write_text(foreign({two_calls: [[1e-7] * 3] * 9, "only.cpp": [[1e-7]]}))
    Path("p").write_text(
        foreign({two_calls: [[1.6e-6] * 2] * 20, "enum.curesult_construction": [[1e-7]]})
    )
    rows = cli("compare", "c", "p", "--format", "json").rows
    assert (rows[two_calls]["calls"], rows[two_calls]["overhead_ns"]) == (2, pytest.approx(1500))
    assert [row["verdict"] for row in rows.values()] == ["no-twin", "inconclusive", "skipped"]
    swapped = cli("compare", "p", "c", "--format", "json")
    assert swapped.rows[two_calls]["reason"] == "the files look swapped"


def test_impossible_pairs_get_no_verdict(cli, pair):
    times = {"a.quick": [[9e-7]] * 8, "a.slow": [[1e-7]] * 8}
    Path("theirs").write_text(foreign(times))
    Path("other").write_text(foreign({"a.quick": [[1e-7]] * 8, "a.slow": [[2e-7]] * 8}))
    for file, reason in ((pair[1], "drivers differ"), ("theirs", "same"), ("other", "faster than")):
        assert (
            reason in cli("compare", "theirs", file, "--format", "json").rows["a.quick"]["reason"]
        )


def test_one_process_gives_a_figure_and_no_verdict(cli):
    Path("c").write_text(foreign({"x": [[1e-7] * 30]}))
    Path("p").write_text(foreign({"x": [[3e-7] * 30]}))
    row = cli("compare", "c", "p", "--format", "json").rows["x"]
    assert (row["overhead_ns"], row["low_ns"]) == (pytest.approx(200), None)


def test_names_stay_text(cli):
    name = "=cmd|<b>[red]*x*\x1b[2J\n,y"
    for file, seconds in (("c", 1e-7), ("p", 3e-7)):
        Path(file).write_text(foreign({name: [[seconds]] * 8}))
    shown = {
        form: cli("compare", "c", "p", "--format", form).out for form in ("table", "md", "csv")
    }
    assert "=cmd|<b>[red]*x*\\x1b[2J\\n,y" in shown["table"]
    assert r"=cmd\|&lt;b&gt;\[red\]\*x\*" in shown["md"]
    assert next(csv.DictReader(io.StringIO(shown["csv"])))["id"].startswith("'=cmd")
    assert list(cli("compare", "c", "p", "--format", "json").rows) == [name]


def test_files_of_format_1_open(cli):
    done = cli(
        "compare", DATA / "format1-cpp.json", DATA / "format1-python.json", "--format", "json"
    )
    assert done.json["paired"]
    assert {name: row["verdict"] for name, row in done.rows.items()} == {
        "enum.curesult_construction": "no-twin",
        "event.event_record": "within",
        "launch.launch_256_args": "over",
        "tensormap.tensor_map_encode_im2col_wide": "skipped",
    }


def test_comparing_imports_neither_cuda_nor_the_compiled_module(python, pair):
    code = """
import contextlib, io, json, sys
from cuda_overhead.cli import main
with contextlib.redirect_stdout(io.StringIO()):
    main(["compare", *sys.argv[1:]])
print(json.dumps([m for m in sys.modules if m.startswith("cuda.bindings") or "_native" in m]))
"""
    assert python(code, *pair) == []
