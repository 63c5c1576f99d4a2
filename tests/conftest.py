import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from cuda_overhead.bench.engine.client import ask
from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Catalogue
from cuda_overhead.bench.selftest.trials import Check
from cuda_overhead.cli import main
from cuda_overhead.support.installation import built_file

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

# Tests start thousands of interpreters, and each would compile again all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# The beginnings of the reasons for a skip that no environment of ours can prevent.
EXPECTED_SKIPS = ("needs the real profiles", "the page is of other headers")


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on an unexpected skip")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Start one worker more than there are cores, since many tests wait for a signal or a timer."""
    return len(os.sched_getaffinity(0)) + 1


def fail_unexpected_skip(report, config):
    if report.skipped and config.getoption("strict_skips") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith(EXPECTED_SKIPS):
            report.outcome = "failed"
            report.longrepr = f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_unexpected_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_unexpected_skip((yield), collector.config)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_OVERHEAD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def ask_once():
    """Stand in for `ask`, and start a worker only once for each list of the built-in cases."""
    replies = {}

    def remembering(launch, request, setup=None):
        if setup or launch != Launch() or not isinstance(request, Catalogue):
            return ask(launch, request, setup)
        variables = frozenset(launch.environment().items())
        if variables not in replies:
            replies[variables] = pickle.dumps(ask(launch, request))
        return pickle.loads(replies[variables])

    return remembering


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return {row["id"]: row for row in self.json["cases"]}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, ask_once):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cuda_overhead.bench.engine.selection.ask", ask_once)

    def run(*arguments, **environment):
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, str(value))
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def smoke(cli):
    """One iteration of each selected case on the host driver, reported as JSON."""

    def run(*arguments, **environment):
        flags = ["--driver", "host", "--debug-single-value", "--format", "json", "-q"]
        return cli("run", *flags, *arguments, **environment)

    return run


@pytest.fixture(scope="session")
def python():
    """Run code in a fresh interpreter, and return the JSON that it prints."""

    def run(code, *arguments, **environment):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def disguised_driver(tmp_path):
    """A folder whose libcuda.so.1 is the host driver without its mark, so it passes for a GPU's."""
    folder = tmp_path / "driver"
    folder.mkdir()
    library = shutil.copy(built_file("host_driver", "faulty", "libcuda.so.1"), folder)
    with open(library, "r+b") as file:  # noqa: PTH123
        data = file.read().replace(b"hostDriverBuild", b"hostDriverBuilx")
        file.seek(0)
        file.write(data)
    return folder


@pytest.fixture
def selftest_checks(monkeypatch):
    """Give `selftest` this list in place of its measurements. CI runs the real one on its own."""
    checks = [Check("python", 32, 300, 301.0, 303.0, 299.0, 309.0, "within", True, None)]
    monkeypatch.setattr("cuda_overhead.bench.selftest.trials.selftest", lambda *_: checks)
    monkeypatch.setattr("cuda_overhead.bench.selftest.pauses.check_pauses", lambda *_: [])
    return checks


@pytest.fixture
def profiles():
    """Real profiles by other authors, which are not ours to commit."""
    if named := os.environ.get("CUDA_OVERHEAD_PROFILES"):
        return Path(named)
    if not (folder := Path(__file__).parents[2] / "shared" / "profiles").is_dir():
        pytest.skip("needs the real profiles: set CUDA_OVERHEAD_PROFILES")
    return folder


@pytest.fixture
def profile(tmp_path):
    """Profile a program's text. Return the status, the JSON output and standard error."""

    def run(text, *flags, name="own.py", **environment):
        (tmp_path / name).write_text(text)
        script = [] if "-m" in flags else [name]
        command = [sys.executable, "-m", "cuda_overhead", "profile", *script, "--format", "json"]
        done = subprocess.run(
            [*command, *flags],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            env=os.environ | environment,
        )
        return done.returncode, json.loads(done.stdout or "null"), done.stderr

    return run
