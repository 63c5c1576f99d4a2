"""The journal of a run: what was at each path before the program first changed it.

An original is held by a hard link, which costs no space, in a *store* on its own file system. Its
bytes are copied there only when the program is about to change them. The journal is a file of JSON
lines, and each is written before the change that it describes is let through.
"""

import fcntl
import json
import os
import socket
import stat
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from cuda_overhead.host.guard.files import Metadata
from cuda_overhead.host.guard.places import JOURNAL, journal_folders, journals_folder
from cuda_overhead.support.signals import start_thread

FORMAT = "journal-1"
_HEARTBEAT_SECONDS = 0.2


class Entry(NamedTuple):
    path: str
    metadata: Metadata | None = None  # none if nothing was there
    inode: int = 0
    store: str = ""
    target: str = ""  # of a symbolic link

    @property
    def is_folder(self) -> bool:
        return self.metadata is not None and stat.S_ISDIR(self.metadata.mode)

    @property
    def is_file(self) -> bool:
        """Of any kind but a folder."""
        return self.metadata is not None and not self.is_folder

    @property
    def held(self) -> str | None:
        """The file that has the original's bytes."""
        return next(filter(os.path.lexists, [self.copy, self.link]), None) if self.is_file else None

    @property
    def link(self) -> str:
        return f"{self.store}/links{self.path}"

    @property
    def copy(self) -> str:
        return f"{self.store}/copies{self.path}"


class Journal:
    """A journal as it is read. It may be another run's, and still grow."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.header: dict[str, Any] = {}
        self.entries: dict[str, Entry] = {}
        self.launched = False  # a kernel, so what the program wrote may be false
        self.changed_by_others: set[str] = set()  # since the program last touched them
        self._read_bytes = 0

    @property
    def file(self) -> Path:
        return self.folder / JOURNAL

    def read(self) -> None:
        """Take in the lines that are new. One that was cut short describes no change."""
        with self.file.open("rb") as file:
            file.seek(self._read_bytes)
            for line in file:
                if line.endswith(b"\n"):
                    self._read_bytes += len(line)
                    self._take(json.loads(line))

    def _take(self, line: dict[str, Any]) -> None:
        if "format" in line:
            self.header = line
        elif self.header.get("format") != FORMAT:
            return
        elif "launched" in line:
            self.launched = True
        elif "changed_by_other" in line:
            self.changed_by_others.add(line["changed_by_other"])
        else:
            self.changed_by_others.discard(line["path"])
            metadata = line["metadata"] and Metadata(*line["metadata"])
            self.entries[line["path"]] = Entry(**{**line, "metadata": metadata})


class OwnedJournal(Journal):
    """A journal that this process has locked. Its file's time says when that was last so."""

    def __init__(self, folder: Path) -> None:
        """Raises BlockingIOError if the journal's run is still going."""
        super().__init__(folder)
        self._descriptor = os.open(self.file, os.O_RDWR | os.O_APPEND)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    @classmethod
    def begin(cls) -> "OwnedJournal":
        with journals_locked():
            stamp = time.strftime("%Y%m%d-%H%M%S-")
            folder = Path(tempfile.mkdtemp(prefix=stamp, dir=journals_folder()))
            (folder / JOURNAL).touch()
            journal = cls(folder)
            header = {
                "format": FORMAT,
                "host": socket.gethostname(),
                "folder": os.getcwd(),
                "started_ns": journal.file.stat().st_mtime_ns,
            }
            journal._append(header)
        return journal

    def _append(self, line: dict[str, Any]) -> None:
        data = json.dumps(line).encode() + b"\n"
        try:
            rest = data
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError:
            os.ftruncate(self._descriptor, self._read_bytes)
            raise
        self._read_bytes += len(data)
        self._take(line)

    def add(self, entry: Entry) -> None:
        self._append(entry._asdict())

    def note_other_writer(self, path: str) -> None:
        if path not in self.changed_by_others:
            self._append({"changed_by_other": path})

    def note_launch(self) -> None:
        if not self.launched:
            self.launched = True  # also if the disk is full
            self._append({"launched": True})
            self.sync()

    def sync(self) -> None:
        os.fsync(self._descriptor)

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Keep the file's time fresh, so that a later command knows when we were killed."""
        ended = threading.Event()

        def beat() -> None:
            while True:
                with suppress(OSError):
                    os.utime(self._descriptor)
                if ended.wait(_HEARTBEAT_SECONDS):
                    return

        thread = start_thread(beat)
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def close(self) -> None:
        os.close(self._descriptor)


def other_journals(own: Journal, known: Sequence[Journal] = ()) -> list[Journal]:
    """Those of the other runs, as they are now. Of the known ones, only what is new is read."""
    earlier = {journal.folder: journal for journal in known}
    found = [earlier.get(f) or Journal(f) for f in journal_folders() if f != own.folder]
    for journal in found:
        with suppress(OSError, ValueError):  # it is another user's, or damaged
            journal.read()
    return found


@contextmanager
def journals_locked() -> Iterator[None]:
    """Only one run at a time begins, sets an original aside or puts files back."""
    folder = journals_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
