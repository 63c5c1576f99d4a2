"""What nsys copies from other processes stays out of reach. Each token here is made up."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from cuda_overhead.support.tools import find_tool

TOKENS = [b"made-up-alone", b"made-up-among", b"made-up-long"]
needs_nsys = pytest.mark.skipif(not find_tool("nsys"), reason="needs nsys")
SCRIPT = """
import os, sys, time
from cuda_overhead_marks import section
with section("lr=0.1"):
    print(os.environ["TMPDIR"], flush=True)
    time.sleep(float(sys.argv[1]))
sys.exit(int(sys.argv[2]))
"""
# It stores its own environment, and whatever the file `copied` holds, as nsys does.
FAKE_NSYS = """#!{python} -I
import pathlib, sqlite3, sys
stem, copied = sys.argv[sys.argv.index("-o") + 1], pathlib.Path(__file__).with_name("copied")
strings = [pathlib.Path("/proc/self/environ").read_bytes(), copied.read_bytes()]
pathlib.Path(stem + "{suffix}").write_bytes(b"".join(strings))
if {export} == "whole":
    with sqlite3.connect(stem + ".sqlite") as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
        database.execute("CREATE TABLE NVTX_EVENTS AS SELECT 0 start, 9 end, 59 eventType")
        database.executemany("INSERT INTO StringIds (value) VALUES (?)", [[s] for s in strings])
        database.execute("CREATE TABLE dropped AS SELECT zeroblob(9000), value FROM StringIds")
        database.execute("DROP TABLE dropped")
elif {export} == "cut":
    pathlib.Path(stem + ".sqlite").write_bytes(b"SQLite format 3\\0" + b"".join(strings))
"""


def holds_a_token(file):
    """In any byte, or in any table: a long value is split over pages."""
    data = file.read_bytes()
    if file.suffix == ".sqlite":
        with closing(sqlite3.connect(file)) as database:
            database.text_factory = bytes
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                rows = database.execute(f"SELECT * FROM {table.decode()}").fetchall()
                data += repr(rows).encode()
    return any(token in data for token in TOKENS)


def files(folder="results"):
    return sorted(file for file in Path(folder).rglob("*") if file.is_file())


def traces():
    return [file.name for file in files() if file.suffix in (".nsys-rep", ".qdstrm", ".sqlite")]


def leaks():
    return [file.name for file in files() if holds_a_token(file)]


@pytest.fixture
def bystanders():
    """Processes that have a token in the environment that /proc shows."""
    alone, among, long = TOKENS
    environments = [{"TOKEN": alone}, {"A": "1", "TOKEN": among}, {"TOKEN": b"x" * 9000 + long}]
    processes = [subprocess.Popen(["/bin/sleep", "300"], env=own) for own in environments]
    for process, token in zip(processes, TOKENS, strict=True):
        wait_for(lambda: token in Path(f"/proc/{process.pid}/environ").read_bytes())  # noqa: B023
    yield
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def start(tmp_path, monkeypatch, bystanders):
    """Start `trace script` as `env -i` would, with a temporary folder of its own."""
    monkeypatch.chdir(tmp_path)
    Path("s.py").write_text(SCRIPT)
    Path("tmp").mkdir()
    environment = {"TMPDIR": str(tmp_path / "tmp"), "HOME": str(tmp_path)}
    command = [sys.executable, "-m", "cuda_overhead", "trace", "script", "s.py"]
    command += ["--nsys", find_tool("nsys")]

    def run(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*command, *arguments], env=environment, **pipes)

    return run


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_until_running():
    wait_for(lambda: any(file.read_text() for file in Path("results").rglob("output.txt")))


def open_to_others():
    """The files of nsys's in the temporary folder that another user could reach."""
    entries = [entry for entry in Path("tmp").iterdir() if entry.stat().st_mode & 0o077]
    return [entry.name for entry in entries if entry.name.startswith(("nsys", "nvidia", "inj"))]


@pytest.mark.nsight
@needs_nsys
@pytest.mark.parametrize(("script_status", "status"), [("0", 0), ("7", 3)])
def test_only_the_screened_export_is_kept(start, tmp_path, script_status, status):
    output, _ = (process := start("--", "0", script_status)).communicate()
    assert process.returncode == status, output
    assert (leaks(), traces(), files("tmp")) == ([], ["trace.sqlite"], [])
    assert "--keep-report" in output
    assert status or "lr=0.1" in output
    assert next(Path().rglob("output.txt")).read_text() == f"{tmp_path / 'tmp'}\n"


@pytest.mark.nsight
@needs_nsys
def test_a_report_that_is_asked_for_is_private(start):
    output, _ = start("--keep-report", "--", "0", "0").communicate()
    (report,) = Path("results").rglob("*.nsys-rep")
    assert (report.name, report.stat().st_mode & 0o777) == ("do-not-share.nsys-rep", 0o600)
    assert "to yourself" in output
    assert set(leaks()) <= {report.name}
    # nsys did copy the tokens, so the other tests can fail.
    export = [find_tool("nsys"), "export", "--type=sqlite", "-o", "raw.sqlite", report]
    subprocess.run(export, check=True, capture_output=True)
    copied = holds_a_token(Path("raw.sqlite"))
    Path("raw.sqlite").unlink()
    report.unlink()
    assert copied


@pytest.mark.nsight
@needs_nsys
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_an_interrupted_trace_is_screened_too(start, number):
    process = start("--", "60", "0")
    wait_until_running()
    reachable = open_to_others()
    process.send_signal(number)
    process.communicate()
    assert (process.returncode, reachable, leaks(), files("tmp")) == (128 + number, [], [], [])
    assert set(traces()) <= {"trace.sqlite"}


@pytest.mark.nsight
@needs_nsys
def test_a_killed_trace_leaves_a_private_folder_until_the_next(start):
    process = start("--", "2", "0")
    wait_until_running()
    started = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    psutil.wait_procs(started, 20)
    left = list(Path("tmp").glob("cuda-overhead-nsys-*"))
    assert (len(left), open_to_others(), traces()) == (1, [], [])
    assert left[0].stat().st_mode & 0o777 == 0o700
    start("--", "0", "0").communicate()
    assert not left[0].exists()


@pytest.fixture
def fake(cli):
    def run(copied, *flags, suffix=".nsys-rep", export="whole"):
        Path("s.py").write_text("")
        Path("copied").write_bytes(copied)
        text = FAKE_NSYS.format(python=sys.executable, suffix=suffix, export=repr(export))
        Path("nsys").write_text(text)
        Path("nsys").chmod(0o755)
        return cli("trace", "script", "s.py", "--nsys", Path("nsys").absolute(), *flags)

    return run


def test_a_report_with_only_the_jobs_environment_is_kept(fake):
    assert fake(b"PATH=" + os.environb[b"PATH"], "--processes", "2").status == 0
    assert traces() == ["trace.nsys-rep", "trace.sqlite"] * 2


@pytest.mark.parametrize("name", [b"TOKEN=", b"PATH=", b"A=1\0LD_PRELOAD="])
def test_any_other_variable_costs_the_report_and_leaves_no_free_page(fake, name):
    assert fake(name + TOKENS[0]).status == 0
    assert (traces(), leaks()) == (["trace.sqlite"], [])


@pytest.mark.parametrize(
    ("suffix", "export", "cause"),
    [
        (".qdstrm", None, "importer"),
        (".nsys-rep", None, "no report"),
        (".nsys-rep", "cut", "erased"),
    ],
)
@pytest.mark.parametrize("keep", [False, True])
def test_what_cannot_be_screened_is_kept_only_if_asked_for(fake, suffix, export, cause, keep):
    done = fake(b"TOKEN=" + TOKENS[0], *["--keep-report"] * keep, suffix=suffix, export=export)
    assert (done.status, cause in done.err) == (3, True), done.err
    assert traces() == leaks() == [f"do-not-share{suffix}"] * keep
    assert [file.stat().st_mode & 0o777 for file in Path().rglob("do-not-*")] == [0o600] * keep
