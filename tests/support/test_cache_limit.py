"""The cache keeps to its limit."""

import os
from pathlib import Path

import pytest

from cuda_overhead.support import installation
from cuda_overhead.support.cache import cached
from cuda_overhead.support.cache_limit import trim


def test_the_least_recently_used_goes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE", str(tmp_path))
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE_LIMIT", "2.5kB")
    older, newer, foreign = (tmp_path / "wheels" / n for n in ("b" * 20, "a" * 20, "mine"))
    for used, folder in enumerate((foreign, older, newer), start=1):
        folder.mkdir(parents=True)
        (folder / "data").write_bytes(bytes(1000))
        folder.with_suffix(".use").write_text("1000")
        os.utime(folder.with_suffix(".use"), (used, used))

    def build(folder):
        folder.mkdir()
        (folder / "data").write_bytes(bytes(1000))

    fresh = cached("wheels", [1], build)
    assert [f.exists() for f in (older, newer, fresh, foreign)] == [False, True, True, True]


def old_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(1000))
    for each in path.parent.iterdir():
        os.utime(each, (1, 1))
    return path


@pytest.mark.parametrize(
    "name",
    ["frameworks", "bytecode", "journals", f"builds/{'a' * 20}", installation.FRAMEWORKS],
)
def test_a_folder_that_we_did_not_make_stays(tmp_path, monkeypatch, name):
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE", str(tmp_path))
    file = old_file(tmp_path / name / "thesis")
    installation.framework_caches(), installation.bytecode_cache()
    old_file(file)
    trim(0)
    assert file.exists()


@pytest.mark.parametrize("folder", [installation.framework_caches, installation.bytecode_cache])
def test_what_other_programs_put_in_our_folders_goes_each_time(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE", str(tmp_path / "new"))
    path = Path(folder(), "compiled")
    for _ in range(2):
        old_file(path)
        trim(0)
        assert not path.exists()
