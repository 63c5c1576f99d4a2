"""Gating the example project: budgets, revisions, settings and the pytest plugin."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

from cuda_overhead.environments.specs import Specs
from cuda_overhead.support.errors import InputError

EXAMPLE = Path(__file__).parents[1] / "examples" / "gated"
LINE = "        self._slot.value = pointer\n"


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *words], text=True)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    git("init", "-qb", "main")
    git("add", ".")
    git("commit", "-qm", "Start")


def run_pytest(*flags):
    command = [sys.executable, "-m", "pytest", "--junitxml", "out.xml", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    tests = ET.parse("out.xml").iter("testcase")
    return done, {test.get("name"): test for test in tests}


def test_budgets_are_limits_of_the_whole_time_or_of_a_multiple(smoke):
    rows = {name.rpartition(".")[2]: row for name, row in smoke().rows.items()}
    assert rows["plain"]["budget_ns"] == 20_000
    assert rows["plain"]["overhead_ns"] == rows["plain"]["python_ns"]
    assert rows["checked"]["budget_ns"] == pytest.approx(rows["checked"]["baseline_ns"])


def test_a_revision_has_its_own_code_and_the_repository_is_left_alone(cli):
    edit("launchlib.py", LINE, "        raise ValueError('only in the working tree')\n")
    index = Path(".git/index").read_bytes()
    done = cli("diff", "main", ".", "--bisect", "--format", "json")
    assert done.status == 125, done.err
    for row in done.rows.values():
        assert (row["verdict"], row["failed_in"]) == ("not-compared", "head")
    assert Path(".git/index").read_bytes() == index
    assert git("status", "--porcelain", "-uno") == " M launchlib.py\n"


def test_a_name_is_a_release_then_a_folder_then_a_revision():
    for name in ("13.0.3", "1.2", "both"):
        git("tag", name)
    Path("both").mkdir()
    assert Specs(["13.0.3", "1.2", "both", "HEAD"]).kinds == {
        "13.0.3": "release",
        "1.2": "revision",
        "both": "folder",
        "HEAD": "revision",
    }


def test_a_shallow_clone_gets_the_command_that_fetches(tmp_path, monkeypatch):
    git("commit", "-qm", "Next", "--allow-empty")
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    with pytest.raises(InputError, match="git fetch"):
        Specs(["HEAD~1", "."])


def test_a_misspelt_setting_names_the_nearest(smoke):
    edit("pyproject.toml", "threshold", "treshold")
    done = smoke()
    assert (done.status, "Did you mean threshold?" in done.err) == (2, True)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_pytest_reports_each_case_with_its_budget(flags):
    done, tests = run_pytest("--overhead-processes", "1", *flags)
    assert set(tests) == {"plain", "checked"}, done.stdout
    assert "its budget of 20" in done.stdout
    # One round gives no interval.
    assert "2 undecided" in done.stdout


def test_pytest_selects_cases_and_fails_one_that_raises():
    edit("launchlib.py", LINE, "        raise ValueError('planted')\n")
    done, tests = run_pytest("-k", "plain", "-m", "overhead", "--overhead-base", "main")
    assert (done.returncode, list(tests)) == (1, ["plain"]), done.stdout
    assert "planted" in tests["plain"].find("failure").get("message")


def test_an_unrelated_pytest_run_does_not_load_the_engine(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("unrelated"))
    Path("test_other.py").write_text(
        "import sys\ndef test_it():\n"
        "    assert not [m for m in sys.modules if m.endswith('overhead.engine')]\n"
    )
    done, tests = run_pytest()
    assert (done.returncode, list(tests)) == (0, ["test_it"]), done.stdout
    assert "warning" not in done.stdout
