"""Which heavy suites CI runs, and that no test drops out of it unseen."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli

ROOT = Path(__file__).parents[2]
script = runpy.run_path(str(ROOT / ".ci" / "suites.py"))
SUITES = script["SUITES"]
ALL = {suite.marker for suite in SUITES}
MANIFEST = tomli.loads((ROOT / "pixi.toml").read_text())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "tree"
    write(root / ".gitignore", "pixi.lock\nbuild/\n")
    write(root / "cpp/host_driver/driver.cpp", "first")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run(["git", "add", "."], cwd=root, check=True)
    return root


@pytest.fixture
def ran(tree, tmp_path):
    """Go through the suites with a stand-in for their tests. Return those that were started."""

    def go(run_all=False, failing=(), meanwhile=lambda: None):
        started = set()

        def run(suite):
            started.add(suite.marker)
            meanwhile()
            return suite.marker not in failing

        passed = script["run_suites"](SUITES, tree, tmp_path / "records", run_all, run)
        assert passed == (not failing)
        return started

    return go


def test_a_suite_is_left_out_only_after_a_pass(ran, capsys):
    assert ran(failing={"nsight"}) == ALL
    said = capsys.readouterr().out
    assert "browser: runs, because it has no recorded pass" in said
    assert "nsight: FAILED" in said
    assert ran() == {"nsight"}
    assert "browser: left out" in capsys.readouterr().out
    assert ran() == set()


def test_all_runs_everything_and_a_failure_cancels_the_earlier_pass(ran):
    ran()
    assert ran(run_all=True, failing={"index"}) == ALL
    assert ran() == {"index"}


@pytest.mark.parametrize(
    ("path", "due"),
    [
        ("CHANGELOG.md", set()),
        ("build/ignored.o", set()),
        ("docs/any.md", {"nsight", "valgrind"}),
        ("cpp/host_driver/driver.cpp", ALL - {"browser"}),
        ("src/cuda_overhead/kernels/any.py", {"nsight", "browser"}),
        ("src/cuda_overhead/profiler/any.py", {"frameworks", "nsight", "rehearsal", "browser"}),
        ("src/cuda_overhead/support/any.py", ALL - {"sanitizer"}),
        ("scripts/validate_gpu.py", {"rehearsal", "frameworks", "valgrind"}),
        ("tests/conftest.py", ALL),
        ("pixi.lock", ALL),
        ("a new folder/file", ALL),
    ],
)
def test_a_change_runs_the_suites_that_cover_it(ran, tree, path, due):
    ran()
    write(tree / path, "changed")
    assert ran() == due


def test_a_deleted_file_is_a_change(ran, tree):
    ran()
    (tree / "cpp/host_driver/driver.cpp").unlink()
    assert "sanitizer" in ran()


def test_files_that_change_during_a_run_get_no_pass(ran, tree):
    source = tree / "cpp/host_driver/driver.cpp"
    ran(meanwhile=lambda: source.write_text("changed"))
    source.write_text("first")
    assert "sanitizer" in ran()


def test_without_git_everything_runs_every_time(ran, tree):
    shutil.rmtree(tree / ".git")
    assert [ran(), ran()] == [ALL, ALL]


def test_every_marker_that_the_test_task_leaves_out_has_a_suite():
    words = shlex.split(MANIFEST["feature"]["package"]["tasks"]["test"]["cmd"])
    left_out = re.fullmatch(r"not \((.*)\)", words[words.index("-m") + 1])[1].split(" or ")
    assert set(left_out) == ALL | {"gpu"}
    assert "--strict-skips" in words
    assert {suite.environment for suite in SUITES} <= MANIFEST["environments"].keys()


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.marker)
def test_a_suite_covers_its_own_tests(suite):
    marked = re.compile(rf"pytest\.mark\.{suite.marker}\b")
    files = [path for path in ROOT.glob("tests/**/*.py") if marked.search(path.read_text())]
    assert files
    assert [path for path in files if not suite.covers(str(path.relative_to(ROOT)))] == []


def test_an_unexpected_skip_fails(tmp_path):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    write(tmp_path / "test_module.py", "import pytest\npytest.importorskip('absent')")
    tests = """
import pytest
def test_inside(): pytest.skip("needs nvcc")
@pytest.mark.skipif(True, reason="needs nsys")
def test_marked(): pass
def test_expected(): pytest.skip("needs the real profiles")
"""
    write(tmp_path / "test_skips.py", tests)
    command = [sys.executable, "-m", "pytest", "--strict-skips", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "1 failed, 1 skipped, 2 errors" in done.stdout
    assert "unexpected skip: needs nvcc" in done.stdout
