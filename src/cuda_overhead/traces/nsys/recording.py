"""What a run of nsys wrote, and which of it reaches the user's folder."""

import shutil
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.host.guard.places import GUARDED
from cuda_overhead.traces.nsys.secrets import copy_privately, erase_environments, variables

_PLACEHOLDER = b"LD_PRELOAD={}"  # nsys stores this before it fills in its libraries


@dataclass(frozen=True)
class Recording:
    scratch: Path  # private. Its path is plain too: nsys expands %p and the like anywhere in one
    folder: Path  # the user's
    given: Mapping[str, str]  # nsys's environment

    @property
    def stem(self) -> Path:
        return self.scratch / "trace"

    @property
    def started_with(self) -> Path:
        """The variables that the job started with. They are the given ones and nsys's own."""
        return self.scratch / "started-with"

    def own_variables(self) -> set[bytes]:
        started = self.started_with.read_bytes() if self.started_with.exists() else b""
        return {*variables({**self.given, GUARDED: "1"}), *started.split(b"\0"), _PLACEHOLDER}

    def report(self) -> Path | None:
        """The report, or the raw stream that nsys leaves if it cannot make one."""
        files = (self.stem.with_suffix(suffix) for suffix in (".nsys-rep", ".qdstrm"))
        return next(filter(Path.exists, files), None)

    def lacks_importer(self) -> bool:
        return self.report() == self.stem.with_suffix(".qdstrm")


def _publish_export(recording: Recording, say: Callable[[str], None]) -> set[bytes] | None:
    """Return the variables that were erased from it, or None if there is no whole export."""
    if not (export := recording.stem.with_suffix(".sqlite")).exists():
        return None
    try:
        erased = erase_environments(export)
    except sqlite3.Error as error:
        say(f"The export is not kept: environments could not be erased from it ({error}).")
        return None
    shutil.move(export, recording.folder / export.name)
    return erased


def publish(recordings: Sequence[Recording], keep_report: bool, say: Callable[[str], None]) -> None:
    """Keep each export without its environments, and each report that holds only the jobs' own.

    A report is compressed and cannot be edited. Only its export shows what it holds.
    """
    own = {variable for recording in recordings for variable in recording.own_variables()}
    kept = []
    dropped = False
    for recording in recordings:
        erased = _publish_export(recording, say)
        if not (report := recording.report()):
            continue
        if erased is not None and erased <= own:
            copy_privately(report, recording.folder / report.name)
        elif keep_report:
            kept.append(recording.folder / f"do-not-share{report.suffix}")
            copy_privately(report, kept[-1])
        else:
            dropped = True
    for path in kept:
        say(f"Keep {path} to yourself: it may hold the environments of other processes.")
    if dropped:
        say(
            "nsys's own report is not kept: it may hold the environments of other processes. "
            "`trace script` and `trace cases` keep it with --keep-report."
        )
