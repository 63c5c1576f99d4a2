"""Keeping the user's environment out of reports, which people share."""

import contextlib
import re
import sqlite3
from collections.abc import Collection, Mapping
from pathlib import Path

_ALLOWED = {"PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}
LOADER_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")
# Every process of a trace has these, and they hold no secret.
_HARMLESS = {*LOADER_VARIABLES, "LC_CTYPE", "PWD", "SHLVL", "_"}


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


def _erase_environments(export: Path) -> set[str]:
    """Return the names of the variables that were erased."""
    with contextlib.closing(sqlite3.connect(export)) as database:
        query = "SELECT id, CAST(value AS BLOB) AS v FROM StringIds WHERE instr(v, x'00')"
        copies = {key: re.findall(rb"(?:^|\0)([^=\0]+)=", v) for key, v in database.execute(query)}
        database.execute("PRAGMA secure_delete = ON")
        with database:
            erase = "UPDATE StringIds SET value = '' WHERE id = ?"
            database.executemany(erase, [[key] for key, names in copies.items() if names])
        if any(copies.values()):
            database.execute("VACUUM")
    return {name.decode(errors="replace") for names in copies.values() for name in names}


def screen(export: Path, private: Collection[str]) -> Path | None:
    """Remove the environments that nsys copied from processes that started while it recorded.

    Its own report cannot be edited. If that holds one of the `private` variables, it gets a name
    that says so, which is returned.
    """
    report = export.with_suffix(".nsys-rep")
    if not report.exists():
        return None
    # Without an export, nothing says that the report is clean.
    with contextlib.suppress(sqlite3.Error):
        if export.exists() and (_erase_environments(export) - _HARMLESS).isdisjoint(private):
            return None
    report.chmod(0o600)
    return report.rename(report.with_name("do-not-share.nsys-rep"))
