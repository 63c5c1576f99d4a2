"""Faults injected through the host driver and the operating system."""

import itertools
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from cuda_overhead.bench.model import LANGUAGES, Form
from cuda_overhead.bench.results.read import load
from cuda_overhead.bench.results.store import Store
from cuda_overhead.support.safe_writes import write_together
from fakes import result

BAD, GOOD = "event.event_record", "stream.stream_query"
RUN = ("run", "--driver", "host", "-b", BAD, "-b", GOOD, "-n", "2", "-l", "64")
HANGS = """
import os, pathlib, signal
from cuda_overhead import case
@case
def hangs(bench):
    pathlib.Path("hung").write_text(str(os.getpid()))
    signal.pause()
"""


def start(*arguments, **options):
    command = [sys.executable, "-m", "cuda_overhead", *RUN, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, **options)


@pytest.fixture
def earlier(cli):
    files = [Path("results-cpp.json"), Path("results-python.json")]
    for file in files:
        file.write_text("earlier")
    yield
    assert [file.read_text() for file in files] == ["earlier"] * 2


@pytest.mark.usefixtures("earlier")
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("always:1:400", "cuEventRecord returned CUDA_ERROR_INVALID_HANDLE"),
        ("once:100:1", "cuEventRecord returned CUDA_ERROR_INVALID_VALUE"),
        ("sticky:100:700", "at the drain, cuCtxSynchronize returned CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("crash:100", "crashed (Segmentation fault)"),
        ("hang:100", "hung: no progress in 3 s"),
    ],
)
def test_the_guilty_case_is_named_and_the_rest_finish(cli, fault, reason):
    flags = ("-p", "2", "--timeout", "3", "--format", "json")
    done = cli(*RUN, *flags, CUDA_OVERHEAD_HOST_FAULT=f"cuEventRecord:{fault}")
    assert done.status == 3
    row = done.rows[BAD]
    assert (row["verdict"], row["cpp_ns"], row["python_ns"]) == ("failed", None, None)
    assert reason in row["reason"]
    saved = load(Path("results-python.partial.json"))
    assert len(saved.series[Form(GOOD)].rounds) == 2
    assert reason in saved.unmeasured[Form(BAD)].reason
    assert psutil.Process().children(recursive=True) == []


def test_the_last_status_is_checked_under_any_driver(cli, disguised_driver):
    fault = {
        "CUDA_OVERHEAD_HOST_FAULT": "cuEventDestroy:always",
        "LD_LIBRARY_PATH": disguised_driver,
    }
    done = cli("run", "--debug-single-value", "-b", "event_create_destroy", **fault)
    assert (done.status, "\nDriver: gpu" in done.out) == (3, True)
    assert "cuEventDestroy returned CUDA_ERROR_LAUNCH_FAILED" in done.out


@pytest.mark.usefixtures("earlier")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_saves_finished_rounds_beside_earlier_results(number):
    with start("-p", "1000") as process:
        next(line for line in process.stderr if line.startswith("round 2/"))
        process.send_signal(number)
        _, err = process.communicate()
    assert process.returncode == 128 + number
    assert "Traceback" not in err
    for side in ("cpp", "python"):
        saved = load(Path(f"results-{side}.partial.json"))
        assert saved.metadata["partial"] == "the run was interrupted"
        assert 2 <= len(saved.series[Form(GOOD)].rounds) < 1000


@pytest.mark.usefixtures("cli")
def test_a_hung_worker_dies_with_its_parent():
    """It is past reading its input, whose end would stop a worker that waits for a request."""
    os.mkfifo("hung")
    Path("own.py").write_text(HANGS)
    with start("--cases", "own.py", "-b", "own") as process:
        worker = psutil.Process(int(Path("hung").read_text()))
        process.kill()
    try:
        for _ in range(300):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.1)
    except psutil.NoSuchProcess:
        return
    worker.kill()
    pytest.fail("the worker outlived its parent")


@pytest.mark.usefixtures("earlier")
def test_a_full_disk_cuts_no_file(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(tmp_path)}
    with start("-p", "1", preexec_fn=limit, env=environment) as process:
        out, err = process.communicate()
    assert process.returncode == 3
    assert "Earlier results are untouched" in err
    assert GOOD in out
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 2


@pytest.mark.usefixtures("cli")
def test_two_runs_in_one_folder_leave_whole_pairs():
    for process in [start("-p", "1"), start("-p", "1")]:
        process.communicate()
        assert process.returncode == 0
    ids = [
        {
            load(Path(f"results-{side}.json{suffix}")).metadata["run_id"]
            for side in ("cpp", "python")
        }
        for suffix in ("", ".bak")
    ]
    assert [len(found) for found in ids] == [1, 1]
    assert ids[0] != ids[1]
    assert len(list(Path("results/runs").iterdir())) == 2


def test_a_built_in_case_that_fills_the_queue_gets_no_verdict(cli):
    flags = ("-p", "8", "--via", "bindings", "--via", "v2", "--format", "json")
    done = cli(*RUN, *flags, CUDA_OVERHEAD_HOST_FAULT="cuEventRecord:queue:16")
    warned = [r["id"] for r in done.json["cases"] if "the GPU is being timed" in str(r["reason"])]
    assert warned == [BAD, BAD]


@pytest.mark.parametrize("renames", range(1, 7))
def test_ctrl_c_between_two_writes_leaves_a_pair(cli, monkeypatch, renames):
    Store(Path()).save({side: result(side, {GOOD: 1}, run_id="old") for side in LANGUAGES})
    replace, count = Path.replace, itertools.count(1)

    def interrupt(*paths):
        replace(*paths)
        if next(count) == renames:  # any thread may take the signal, such as one of NumPy's
            other.submit(signal.raise_signal, signal.SIGINT).result()

    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        monkeypatch.setattr(Path, "replace", interrupt)
        done = cli(*RUN, "-p", "1")
    ids = {load(Path(f"results-{side}.json")).metadata["run_id"] for side in LANGUAGES}
    assert (done.status, len(ids - {"old"}), len(ids)) == (130, 1, 1)


def test_a_rename_that_fails_takes_back_the_other(tmp_path, monkeypatch):
    files = {tmp_path / name: b"new" for name in "ab"}
    write_together(dict.fromkeys(files, b"old"))
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda new, to: replace(new, to if to.name < "b" else "/"))
    with pytest.raises(OSError, match="'/'"):
        write_together(files)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"] * 2
