"""Private folders for what nsys writes, which holds other processes' environments."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX, _MARK = "cuda-overhead-nsys-", "unscreened"


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned() -> None:
    """Remove the folders of our commands that were killed. A running one holds its lock."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.stat().st_uid == os.getuid() and (folder / _MARK).exists():
                with _locked(folder, fcntl.LOCK_NB):
                    shutil.rmtree(folder)


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder that only this user can enter."""
    _remove_abandoned()
    # nsys's agent may still be removing its own files as we do.
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name,
        _locked(folder := Path(name)),
    ):
        (folder / _MARK).touch()
        yield folder
