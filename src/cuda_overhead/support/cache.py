"""Folders that are built once, and found again by what they were built from."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cuda_overhead.support import cache_limit
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.installation import cache_folder
from cuda_overhead.support.programs import run_to_end
from cuda_overhead.support.tools import require_tool


class InstallError(MeasurementError):
    """An environment could not be made."""


def content_hash(files: Mapping[str, Path]) -> str:
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        data = path.read_bytes() if path.is_file() else os.fsencode(path.readlink())
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(data).digest())
    return digest.hexdigest()


@contextmanager
def _locked(kind: str, key: Iterable[object]) -> Iterator[Path]:
    name = hashlib.sha256(repr(list(key)).encode()).hexdigest()[:20]
    folder = cache_folder() / kind / name
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        cache_limit.use(folder)
        lock = folder.with_suffix(".lock").open("w")
    except OSError as error:
        raise MeasurementError(
            f"cannot write in {folder.parent} ({error.strerror}). Set CUDA_OVERHEAD_CACHE."
        ) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def cached(kind: str, key: Iterable[object], build: Callable[[Path], None]) -> Path:
    """A folder that an interrupted or failed build left is never taken for a whole one."""
    limit = cache_limit.limit_bytes()
    with _locked(kind, key) as folder:
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / "complete").touch()
            cache_limit.weigh(folder)
            cache_limit.trim(limit)
    return folder


@contextmanager
def workshop(kind: str, key: Iterable[object]) -> Iterator[Path]:
    """A folder that keeps what is done in it, for one process at a time."""
    with _locked(kind, key) as folder:
        folder.mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            cache_limit.weigh(folder)


def uv(what: str, *arguments: object, environment: Mapping[str, str] | None = None) -> None:
    """Run uv. If it fails, the error holds the end of its output, and a log holds all of it."""
    command = [str(require_tool("uv")), "--color=never", *map(str, arguments)]
    settings = {**os.environ, "UV_PYTHON_DOWNLOADS": "never", **(environment or {})}
    done = run_to_end(command, settings, cache_folder())  # away from any project's settings
    if done.status:
        (cache_folder() / "last-failure.log").write_bytes(done.output)
        lines = [line for line in done.text.splitlines() if not line.startswith("Using ")]
        errors = [line for line in lines if "error:" in line.lower() or ".pyx:" in line]
        cause = " ".join(" ".join(errors[:3] if len(lines) > 12 and errors else lines).split())
        raise InstallError(
            f"cannot {what}: {cause[:500].rstrip('.')}. All of uv's output is in last-failure.log, "
            "in the cache folder."
        )
