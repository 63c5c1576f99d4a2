"""Keeping environments out of traces, which people share."""

import contextlib
import os
import re
import shutil
import sqlite3
from collections.abc import Collection, Mapping
from pathlib import Path

_ALLOWED = {"PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}
LOADER_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")
# The export's schema says in a comment which columns hold the ID of a string.
_STRING_COLUMN = re.compile(r'(?m)^\s*"?(\w+)"?\s+INTEGER\b.*REFERENCES StringIds\b')


def _holds_host_driver(folder: str) -> bool:
    with contextlib.suppress(OSError), Path(folder, "libcuda.so.1").open("rb") as library:
        return b"CUDA_OVERHEAD_HOST_CC" in library.read(8 << 20)
    return False


def allowed_environment(source: Mapping[str, str], inherit: Collection[str] = ()) -> dict[str, str]:
    """What nsys itself gets. A report stores all of it."""
    allowed = {name: value for name, value in source.items() if name in _ALLOWED or name in inherit}
    # nsys may need this path to find NVIDIA's driver, and it aborts if it finds ours.
    folders = source.get("LD_LIBRARY_PATH", "").split(":")
    kept = [folder for folder in folders if folder and not _holds_host_driver(folder)]
    allowed.pop("LD_LIBRARY_PATH", None)
    return allowed | ({"LD_LIBRARY_PATH": ":".join(kept)} if kept else {})


def variables(environment: Mapping[str, str]) -> set[bytes]:
    """Each variable as NAME=value."""
    return {os.fsencode(f"{name}={value}") for name, value in environment.items()}


def _strings_in_use(database: sqlite3.Connection) -> set[int]:
    """The IDs of the strings that name something, such as a range or a kernel."""
    tables = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
    return {
        key
        for table, schema in tables
        for column in _STRING_COLUMN.findall(schema)
        for (key,) in database.execute(f'SELECT DISTINCT "{column}" FROM "{table}"')
    }


def erase_environments(export: Path) -> set[bytes]:
    """Erase the environments that nsys copied into an export, and return their variables.

    Each is one string, with null characters between its variables. One of a single variable differs
    from a range named `lr=0.1` only in that no table refers to it.
    """
    with contextlib.closing(sqlite3.connect(export)) as database:
        in_use = _strings_in_use(database)
        query = "SELECT id, CAST(value AS BLOB) AS v FROM StringIds WHERE instr(v, x'3d')"
        copies = {
            key: text for key, text in database.execute(query) if b"\0" in text or key not in in_use
        }
        with database:
            erase = "UPDATE StringIds SET value = '' WHERE id = ?"
            database.executemany(erase, [[key] for key in copies])
        database.execute("VACUUM")  # free pages, and the free space in others, hold old rows
    return {entry for text in copies.values() for entry in text.split(b"\0") if entry}


def copy_privately(source: Path, target: Path) -> None:
    """Copy to a new file that nobody else can read at any moment."""
    descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "wb") as copy, source.open("rb") as original:
        shutil.copyfileobj(original, copy)
