"""The guard on files holds however a run ends, and beside other runs."""

import json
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

from guarding import LAUNCH, TOOL, exec_words, fill, kept_folder, run, snapshot, wait_until

TRAINING = f"""{LAUNCH}
def step():
    launch()
try:
    step(); step()
    Path('best.pt').write_text('0'); os.rename('last.pt', 'older.pt'); Path('new.pt').touch()
    child = subprocess.Popen(['sleep', '100'], start_new_session=True)
    Path(os.environ['READY']).write_text(f'{{os.getpid()}} {{child.pid}}')
    while True:
        step(); time.sleep(0.01)
finally:
    Path('log.txt').write_text('saved on interrupt')
"""
COMMANDS = [
    pytest.param(["exec", "--allow-writes", "../out", "--", sys.executable, "train.py"], id="exec"),
    pytest.param(
        ["profile", "train.py", "-o", "../out/p", "--allow-writes", "../out"], id="profile"
    ),
    pytest.param(
        ["trace", "script", "train.py", "--output-dir", "../out", "--allow-writes", "../out"],
        id="trace",
        marks=pytest.mark.nsight,
    ),
]
NEXT_COMMAND = [*TOOL, "run", "--list", "-b", "event_record"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    fill(folder := tmp_path / "project")
    (folder / "train.py").write_text(TRAINING)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE", str(tmp_path / "state"))
    monkeypatch.setenv("READY", str(tmp_path / "out" / "ready"))
    return folder


def start(arguments):
    """Return the command, and the program's two processes, once the program has written."""
    command = subprocess.Popen(
        [*TOOL, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (1, 2)],
    )
    ready = Path(os.environ["READY"])
    wait_until(lambda: ready.exists() and ready.read_text())
    return command, [psutil.Process(int(word)) for word in ready.read_text().split()]


def kill_everything(command):
    family = [parent := psutil.Process(command.pid), *parent.children(recursive=True)]
    for end in psutil.Process.suspend, psutil.Process.kill:
        for process in family:
            end(process)
    command.communicate()


@pytest.mark.parametrize("arguments", COMMANDS)
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_no_change(project, arguments, number):
    before = snapshot(project)
    command, processes = start(arguments)
    os.killpg(command.pid, number) if number == signal.SIGINT else command.send_signal(number)
    errors = command.communicate(timeout=60)[1]
    wait_until(lambda: not any(process.is_running() for process in processes))
    wait_until(lambda: not list(project.parent.glob("state/journals/*/")))
    assert snapshot(project) == before
    if number != signal.SIGKILL:
        assert (kept_folder(errors) / "best.pt").read_text() == "0"


def test_what_a_program_saves_at_a_timeout_is_undone(project):
    before = snapshot(project)
    done = run([*TOOL, "profile", "train.py", "--timeout", "3", "-o", "../out/p.json"])
    assert done.returncode == 3 and snapshot(project) == before
    assert (kept_folder(done.stderr) / "log.txt").read_text() == "saved on interrupt"


def test_the_next_command_puts_back_what_a_killed_one_left(project):
    before = snapshot(project)
    kill_everything(start(COMMANDS[0].values[0])[0])
    assert (project / "best.pt").read_text() == "0"
    done = run(NEXT_COMMAND, cwd="/")
    assert snapshot(project) == before and f"A run in {project} was killed" in done.stderr
    assert "killed" not in run(NEXT_COMMAND).stderr


def test_a_file_saved_since_the_kill_is_not_rolled_back(project):
    kill_everything(start(COMMANDS[0].values[0])[0])
    time.sleep(1.2)  # past the heartbeat's allowance
    for name in "best.pt", "new.pt":
        (project / name).write_text("from a GPU")
    errors = run(NEXT_COMMAND).stderr
    assert [(project / name).read_text() for name in ("best.pt", "new.pt")] == ["from a GPU"] * 2
    assert (project / "last.pt").read_text() == "real last.pt" and "new.pt has changed" in errors
    original = errors.partition("The original is ")[2].splitlines()[0].rstrip(".")
    assert Path(original).read_text() == "real best.pt"


def test_a_run_that_is_going_is_left_alone(project):
    command, _ = start(COMMANDS[0].values[0])
    run(NEXT_COMMAND)
    assert (project / "best.pt").read_text() == "0"
    command.kill()
    command.communicate()


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_two_runs_that_write_the_same_files(project, first_to_end):
    before = snapshot(project)
    code = """launch(); Path('best.pt').write_text(name := str(os.getpid()))
Path(name).write_text('0'); os.replace(name, 'last.pt')
os.makedirs('logs', exist_ok=True); Path('logs', name).touch(); print(flush=True); input()"""
    runs = []
    for _ in range(2):
        runs.append(subprocess.Popen(exec_words(code), stdin=-1, stdout=-1))
        assert runs[-1].stdout.readline()
    for each in runs[first_to_end], runs[1 - first_to_end]:
        each.communicate(b"\n")
        assert each.returncode == 0
    assert snapshot(project) == before


def test_a_journal_of_the_first_format_is_put_back(project):
    """The text of a released format. It must never change."""
    folder = project.parent / "state/journals/20261229-120000-abcdefgh"
    (copy := folder / f"copies{project}/best.pt").parent.mkdir(parents=True)
    copy.write_text("the original")
    lines = [
        {
            "format": "journal-1",
            "host": os.uname().nodename,
            "folder": str(project),
            "started_ns": 0,
        },
        {"launched": True},
        {"path": f"{project}/log.txt", "metadata": None, "inode": 0, "store": "", "target": ""},
        {
            "path": f"{project}/best.pt",
            "metadata": [0o100600, os.getuid(), os.getgid(), 10**18, {}],
            "inode": 1,
            "store": str(folder),
            "target": "",
        },
    ]
    (folder / "journal.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in lines) + '{"pa')
    run(NEXT_COMMAND)
    assert snapshot(project)["best.pt"] == (0o100600, 1, 10**18, [], b"the original")
    assert not (project / "log.txt").exists() and not folder.exists()


def test_killing_the_whole_group_restores_at_once_also_before_any_launch(project):
    before = snapshot(project)
    for code in "launch()", "pass":
        words = exec_words(f"{code}; open('best.pt', 'w'); print(flush=True); time.sleep(60)")
        command = subprocess.Popen(words, stdout=-1, stderr=-1, start_new_session=True)
        command.stdout.readline()
        os.killpg(command.pid, signal.SIGKILL)
        assert b"was killed" in command.communicate()[1] and snapshot(project) == before


def test_a_later_change_of_mode_does_not_make_a_false_file_stay(project):
    kill_everything(start(COMMANDS[0].values[0])[0])
    time.sleep(1.2)
    (project / "best.pt").chmod(0o664)
    run(NEXT_COMMAND)
    assert (project / "best.pt").read_text() == "real best.pt"


def save_in_place(path):
    path.write_text("step 40")


def save_atomically(path):
    path.with_suffix(".tmp").write_text("step 40")
    path.with_suffix(".tmp").replace(path)


@pytest.mark.parametrize("save", [save_in_place, save_atomically])
@pytest.mark.parametrize("then", ["pass", "Path('best.pt').write_text('0')"])
def test_what_a_real_run_saves_meanwhile_stays(project, save, then):
    code = f"launch(); Path('best.pt').write_text('0'); print(flush=True); input(); {then}"
    command = subprocess.Popen(exec_words(code), stdin=-1, stdout=-1, stderr=-1, text=True)
    command.stdout.readline()
    time.sleep(0.1)
    save(project / "best.pt")
    assert "nother process" in command.communicate("\n")[1]
    assert (project / "best.pt").read_text() == "step 40"
    (original,) = project.parent.glob(f"state/written/*/_originals{project}/best.pt")
    assert original.read_text() == "real best.pt"


def test_a_database_that_the_program_only_read_keeps_anothers_rows(project):
    with closing(sqlite3.connect("db")) as first:
        first.execute("create table t(x)")
    code = """import sqlite3; launch(); db = sqlite3.connect('db'); [*db.execute('select * from t')]
print(flush=True); input()"""
    command = subprocess.Popen(exec_words(code), stdin=-1, stdout=-1)
    command.stdout.readline()
    with closing(sqlite3.connect("db")) as live:
        with live:
            live.execute("insert into t values (1)")
        command.communicate(b"\n")
    with closing(sqlite3.connect("db")) as later:
        assert [*later.execute("select * from t")] == [(1,)]
