"""Our outputs go through links, keep their mode, and never replace a read-only file."""

import os
import stat
import tempfile
from pathlib import Path

import pytest

from cuda_overhead.bench.results.read import load
from cuda_overhead.bench.results.store import Store
from cuda_overhead.support.database import Database, Layout
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.safe_writes import require_writable, write_together
from fakes import result

RUN = ("run", "--driver", "host", "-b", "device_get")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(params=[None, "/dev/shm"])
def elsewhere(request):
    """Another folder, on this file system or on another."""
    with tempfile.TemporaryDirectory(dir=request.param) as folder:
        yield Path(folder)


def save_database(path):
    layout = Layout("test-1", ["a", "b", "c"], frozenset())
    Database(path, layout).save([{"a": "x", "b": "y", "c": "z"}], lambda _: False)


WRITERS = {
    "file": lambda path: write_together({path: os.urandom(8)}),
    "run": lambda path: Store(Path(), path).save({"python": result("python", {"a.x": 1})}),
    "append": lambda path: Store(Path(), None, path).save({"python": result("python", {"a.x": 1})}),
    "database": save_database,
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_link_stays_and_its_file_keeps_its_mode(write, elsewhere):
    link = Path("out.json")
    file = elsewhere / "absent" / "real.json"
    link.symlink_to(file)
    require_writable(link)
    write(link)
    first = file.read_bytes()
    file.chmod(0o640)
    write(link)
    backup = file.with_name("real.json.bak")
    assert (link.readlink(), backup.read_bytes()) == (file, first)
    assert (mode(file), mode(backup)) == (0o640, 0o640)
    assert {*file.parent.iterdir(), *Path().iterdir()} == {file, backup, link}


def test_a_backup_goes_through_its_own_link(elsewhere):
    Path("out").write_bytes(b"old")
    Path("out.bak").symlink_to(elsewhere / "kept")
    write_together({Path("out"): b"new"})
    assert [p.read_bytes() for p in (Path("out"), elsewhere / "kept")] == [b"new", b"old"]
    assert sorted(map(str, Path().iterdir())) == ["out", "out.bak"]
    assert Path("out.bak").is_symlink()


def test_the_files_of_a_pair_may_lie_in_two_places(elsewhere):
    Path("results-cpp.json").symlink_to(elsewhere / "cpp.json")
    Store(Path()).save({side: result(side, {"a.x": 1}) for side in ("cpp", "python")})
    assert load(elsewhere / "cpp.json").text("side") == "cpp"


@pytest.mark.parametrize("protected", ["out", "out.bak"])
def test_a_file_that_became_read_only_meanwhile_is_not_replaced(protected):
    for name in ("out", "out.bak"):
        Path(name).write_text(name)
    Path(protected).chmod(0o444)
    with pytest.raises(InputError, match=f"{protected} is read-only"):
        write_together({Path("other"): b"new", Path("out"): b"new"})
    assert {p.name: p.read_text() for p in Path().iterdir()} == {"out": "out", "out.bak": "out.bak"}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("results-python.json", RUN),
        ("out.json", (*RUN, "--append", "out.json")),
        ("out.json", ("census", "-o", "out.json")),
        ("out.html", ("report", "kernel.cu", "-o", "out.html")),
        ("out.csv", ("ncu", "kernel.cu", "out.csv")),
        ("out.csv", ("sweep", "versions", "out.csv", "13.0.3", "--driver", "host")),
        ("out.txt", ("kernels", "kernel.cu", "--occupancy-file", "out.txt")),
        ("results/explain.json", ("explain", "-b", "device_get")),
        ("results/explain.speedscope.json", ("explain", "-b", "device_get")),
    ],
)
def test_a_read_only_output_is_refused_before_the_work(cli, name, command):
    Path("kernel.cu").write_text("No command could use this.")
    (file := Path(name)).parent.mkdir(exist_ok=True)
    file.write_text("kept")
    file.chmod(0o444)
    done = cli(*command)
    assert (done.status, done.out, file.read_text()) == (2, "", "kept"), done.err
    assert f"{name} is read-only" in done.err


@pytest.mark.parametrize(
    ("link", "target", "message"),
    [
        ("results-cpp.json", "results-python.json", "are one file"),
        ("results-python.json.bak", "results-python.json", "are one file"),
        ("results-cpp.json", "results-cpp.json", "symbolic links"),
        ("results-cpp.json", "/dev/null", "not a plain file"),
    ],
)
def test_a_link_that_would_lose_a_result_is_refused(cli, link, target, message):
    Path("results-python.json").write_text("kept")
    Path(link).symlink_to(target)
    done = cli(*RUN)
    assert (done.status, message in done.err) == (2, True), done.err


def test_a_backup_never_replaces_an_input():
    Path("out").touch()
    with pytest.raises(InputError, match="would replace the input"):
        require_writable(Path("out"), [Path("out.bak")])
