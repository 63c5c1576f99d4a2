"""`run --cases`."""

from pathlib import Path

import pytest

from cuda_overhead.bench.model import Form
from cuda_overhead.bench.results.read import load

HEADER = "from cuda.bindings import driver\nfrom cuda_overhead import case\n"
EMPTY = "def mine(bench):\n    for _ in bench.loop():\n        pass\n"
EXAMPLE = Path(__file__).parents[2] / "examples" / "launcher.py"


@pytest.fixture
def run_file(smoke):
    def run(text, *flags, **environment):
        Path("own.py").write_bytes(text if isinstance(text, bytes) else (HEADER + text).encode())
        return smoke("--cases", "own.py", *flags, **environment)

    return run


def test_the_example_runs_and_matches_its_twin(smoke, cli):
    done = smoke("--cases", EXAMPLE)
    assert done.status == 0, done.err
    assert {name: row["baseline"] for name, row in done.rows.items()} == {
        "launcher.packing_launcher": "cpp",
        "launcher.checked_launcher": "launcher.packing_launcher",
    }
    assert all(row["overhead_ns"] is not None for row in done.rows.values())
    again = cli("compare", "results-cpp.json", "results-python.json", "--format", "json")
    assert again.rows == done.rows
    assert cli("verify", "--cases", EXAMPLE).status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = (\n", "own.py, line 3: SyntaxError"),
        ("\nx = absent\n", "own.py, line 4 `x = absent`: NameError"),
        ("import sys\nsys.exit(4)\n", "line 4 `sys.exit(4)`: SystemExit"),
        ("x = 1\n", "declares no case"),
        (f"@case(batch=-1)\n{EMPTY}", "line 3 `@case(batch=-1)`: ValueError: batch"),
        (f"@case(capability=9.0)\n{EMPTY}", "such as (9, 0)"),
        (f"@case\n{EMPTY}@case\n{EMPTY}", "named mine already"),
        ("@case\ndef mine():\n    pass\n", "def mine(bench)"),
        (f"@case(bach=1)\n{EMPTY}", "no option bach"),
        (f"@case(twin='event.event_recrod')\n{EMPTY}", "Did you mean event.event_record?"),
        (f"@case(baseline='mine')\n{EMPTY}", "its own baseline"),
        ((HEADER + EMPTY).encode("utf-16"), "own.py"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(run_file, text, message):
    done = run_file(text)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err


def test_a_file_saved_on_windows(run_file):
    done = run_file(f"{HEADER}@case\n{EMPTY}".replace("\n", "\r\n").encode("utf-8-sig"))
    assert done.rows["own.mine"]["verdict"] == "no-twin"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for _ in bench.loop(): 1 / 0", "own.py, line 5 `for _ in bench.loop(): 1 / 0`: Zero"),
        ("for _ in bench.loop(): break", "to its end"),
        ("list(bench.loop()), list(bench.loop())", "one bench.loop()"),
        ("list(bench.loop()); return driver.CUresult(1), None", "CUDA_ERROR_INVALID_VALUE"),
        ("[bench.once(lambda _: n) for n in (1, 2)]", "cannot tell closures apart"),
        ("bench.cubin('not C++')", "NVRTC_ERROR_COMPILATION"),
    ],
)
def test_a_failing_case_leaves_the_others(run_file, body, reason):
    done = run_file(f"@case\ndef bad(bench):\n    {body}\n@case\n{EMPTY}")
    assert (done.status, done.rows["own.bad"]["verdict"]) == (3, "failed")
    assert reason in done.rows["own.bad"]["reason"]
    assert done.rows["own.mine"]["python_ns"] > 0


@pytest.mark.parametrize(
    ("top", "line", "reason", "others_run"),
    [
        ("", "import cupy", "needs cupy, which is not installed", True),
        ("from cuda.bindings import runtime", "assert not runtime.cudaFree(0)[0]", None, True),
        ("", "driver.cuIpcGetMemHandle(bench.memory(8))", "not implement cuIpcGetMemHandle", True),
        ("import cupy", "pass", "needs cupy, which is not installed", False),
    ],
)
def test_code_that_cannot_run_here_is_skipped(run_file, top, line, reason, others_run):
    text = f"{top}\n@case\ndef heavy(bench):\n    for _ in bench.loop(): {line}\n@case\n{EMPTY}"
    done = run_file(text)
    assert (done.status, done.rows["own.heavy"]["verdict"]) == (0, "skipped"), done.err
    assert (reason or "cuda.bindings.runtime cannot work") in done.rows["own.heavy"]["reason"]
    assert (done.rows["own.mine"]["verdict"] == "no-twin") == others_run


@pytest.mark.parametrize(
    ("line", "build"),
    [
        ("driver.cuCtxGetCurrent()", "fast"),
        ("driver.cuCtxGetApiVersion(bench.context())", "program"),
    ],
)
def test_a_case_gets_the_timed_driver_unless_it_needs_more(run_file, line, build):
    done = run_file(f"@case\ndef mine(bench):\n    for _ in bench.loop(): {line}\n")
    assert done.rows["own.mine"]["python_ns"] > 0
    assert f'"host_driver_build":"{build}"' in Path("results-python.json").read_text()


@pytest.mark.parametrize(
    ("line", "message", "withheld"),
    [
        ("pass", "makes no driver call", True),
        ("driver.cuEventRecord(0, 0)", "CUDA_ERROR_INVALID_HANDLE", True),
        ("driver.cuCtxGetCurrent()", "does not pass `verify`", False),
    ],
)
def test_a_case_that_times_the_wrong_thing_is_called_out(run_file, line, message, withheld):
    done = run_file(f"@case(twin='event_record')\n{EMPTY.replace('pass', line)}")
    assert message in done.err
    assert (message in done.rows["own.mine"]["reason"]) == withheld


def test_a_full_queue_is_noticed(cli):
    loop = "driver.cuEventRecord(bench.event(), 0)"
    Path("own.py").write_text(f"{HEADER}@case(batch=128)\n{EMPTY.replace('pass', loop)}")
    flags = ("--driver", "host", "--cases", "own.py", "-p", "8", "-n", "2")
    done = cli("run", *flags, CUDA_OVERHEAD_HOST_FAULT="cuEventRecord:queue:16")
    assert "the GPU is being timed" in done.out


def test_the_context_is_drained_after_each_batch(python, tmp_path):
    file = tmp_path / "own.py"
    file.write_text(f"{HEADER}@case(batch=4)\n{EMPTY}".replace("pass", "driver.cuCtxGetDevice()"))
    code = """
import json, sys
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.model.arms import ArmId, Slice
from cuda_overhead.bench.worker.instruments.recorder import Recorder
from cuda_overhead.bench.worker.session import Session
session = Session(Setup("checking", case_files=sys.argv[1:]))
calls = Recorder().read(session, Slice(ArmId("own.mine"), 10)).calls["python"]
print(json.dumps([call["name"][5] for call in calls]))
"""
    assert "".join(python(code, file)) == "SGGGGSGGGGSGGS"


def test_a_case_is_timed_singly_if_its_twin_is(run_file):
    run_file(f"@case(twin='memory.memcpy_htod')\n{EMPTY}")
    assert load(Path("results-python.json")).series[Form("own.mine")].batch == 1
