"""Keeping the cache within its size, by dropping what was used longest ago.

Beside each folder lies NAME.use. Its time is that of the last use, its text is the folder's size,
and each process that uses the folder holds a shared lock on it. Nothing is dropped without
that file, or the mark of a folder that other programs fill: the user may keep other things here.
"""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.installation import BYTECODE, FRAMEWORKS, OWN_MARK, cache_folder

LIMIT = "CUDA_OVERHEAD_CACHE_LIMIT"
_DEFAULT = "20GB"
_KINDS = (
    "builds", "environments", "kits", "requirements", "revisions", "stages", "toolkits", "wheels",
    "packages",
)  # fmt: skip
# Other programs fill these and take no lock, so they are spared while they are in daily use.
_LOOSE = (BYTECODE, FRAMEWORKS)
_DAY = 24 * 3600
_held: dict[Path, IO[bytes]] = {}


class Entry(NamedTuple):
    used: float
    size: int
    folder: Path


def own_folders() -> list[Path]:
    """Those that we fill. The user chooses the cache's folder, and may keep other things there."""
    kinds = (cache_folder() / kind for kind in _KINDS)
    own = [
        folder
        for folder in kinds
        if all(re.match("[0-9a-f]{20}", entry.name) for entry in folder.glob("*"))
    ]
    return [*own, *(cache_folder() / name for name in _LOOSE)]


def limit_bytes() -> int:
    text = os.environ.get(LIMIT) or _DEFAULT
    if not (found := re.fullmatch(r"(?i)\s*(\d{1,9}(?:\.\d+)?)\s*([kmgt])i?b?\s*", text)):
        raise InputError(f"{LIMIT} is {text!r}. Write a size with its unit, such as {_DEFAULT}.")
    return round(float(found[1]) * {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}[found[2].lower()])


def use(folder: Path) -> None:
    """It stays until this process ends."""
    mark = folder.with_suffix(".use")
    while folder not in _held or not os.fstat(_held[folder].fileno()).st_nlink:
        _held[folder] = mark.open("ab")
        fcntl.flock(_held[folder], fcntl.LOCK_SH)  # a trim may remove the file while we wait
    mark.touch()


def weigh(folder: Path) -> None:
    folder.with_suffix(".use").write_text(str(_walked(folder).size))


def _walked(folder: Path) -> Entry:
    used = 0.0
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(f"{parent}/{name}")
                used = max(used, status.st_mtime)
                size = size + status.st_size
    return Entry(used, size, folder)


def entries() -> Iterator[Entry]:
    root = cache_folder()
    for folder in (path for kind in _KINDS for path in root.glob(f"{kind}/{'[0-9a-f]' * 20}")):
        if folder.is_symlink() or not (mark := folder.with_suffix(".use")).is_file():
            continue
        try:
            yield Entry(mark.stat().st_mtime, int(mark.read_bytes()), folder)
        except (OSError, ValueError):  # its build did not end
            yield _walked(folder)
    yield from (_walked(root / name) for name in _LOOSE if _is_marked(root / name))


def _is_marked(folder: Path) -> bool:
    return (folder / OWN_MARK).is_file()


def trim(limit: int) -> None:
    found = sorted(entries())
    excess = sum(entry.size for entry in found) - limit
    for entry in found:
        if excess > 0 and _dropped(entry):
            excess -= entry.size


def _dropped(entry: Entry) -> bool:
    folder = entry.folder
    if folder.name in _LOOSE:
        if is_old := entry.used < time.time() - _DAY:
            _empty(folder)
        return is_old
    try:
        with folder.with_suffix(".use").open("ab") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (folder / "complete").unlink(missing_ok=True)
            (folder / "files.json").unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            if _is_marked(bytecode := cache_folder() / BYTECODE):
                shutil.rmtree(bytecode / folder.relative_to("/"), ignore_errors=True)
            for suffix in ".pins", ".lock", ".use":
                folder.with_suffix(suffix).unlink(missing_ok=True)
    except OSError:  # it is in use
        return False
    return True


def _empty(folder: Path) -> None:
    """The mark stays, since a program that is running would make the folder again without it."""
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != OWN_MARK:
            with suppress(OSError):
                path.unlink()
