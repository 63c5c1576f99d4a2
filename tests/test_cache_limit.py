"""The cache keeps to its limit."""

import os

from cuda_overhead.environments.cache import cached


def test_the_least_recently_used_goes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE", str(tmp_path))
    monkeypatch.setenv("CUDA_OVERHEAD_CACHE_LIMIT", "2.5kB")
    older, newer, foreign = (tmp_path / "wheels" / n for n in ("b" * 20, "a" * 20, "mine"))
    for used, folder in enumerate((foreign, older, newer), start=1):
        folder.mkdir(parents=True)
        (folder / "data").write_bytes(bytes(1000))
        os.utime(folder / "data", (used, used))

    def build(folder):
        folder.mkdir()
        (folder / "data").write_bytes(bytes(1000))

    fresh = cached("wheels", [1], build)
    assert [f.exists() for f in (older, newer, fresh, foreign)] == [False, True, True, True]
