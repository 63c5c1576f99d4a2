"""Putting back what a journal describes. If this is cut short, it can be done again."""

import filecmp
import os
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cuda_overhead.host.guard.files import is_folder, outside_writer, status_of, write_over
from cuda_overhead.host.guard.journal import Entry, OwnedJournal, other_journals
from cuda_overhead.host.guard.kept import Kept
from cuda_overhead.host.guard.policy import is_bytecode

_ASIDE = ".from-host-driver"


@dataclass
class Restored:
    kept: Kept
    put_back: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    originals: list[str] = field(default_factory=list)  # those that were kept, and not put back


def _same_bytes(first: str, second: str) -> bool:
    filecmp.clear_cache()
    return filecmp.cmp(first, second, shallow=False)


def _status_in_place(path: str) -> os.stat_result | None:
    """None also if the path now leads elsewhere, through a link in the place of a folder."""
    folder = os.path.dirname(path)
    return status_of(path) if os.path.realpath(folder) == folder else None


def _is_original(entry: Entry, status: os.stat_result) -> bool:
    """Whether the file is the one that was there, whatever its bytes are now."""
    if entry.metadata is None or stat.S_IFMT(entry.metadata.mode) != stat.S_IFMT(status.st_mode):
        return False
    if entry.is_folder:
        return True
    if entry.target:
        return os.readlink(entry.path) == entry.target
    if link := status_of(entry.link):
        return os.path.samestat(link, status)
    # With nothing held, an earlier attempt has put it back.
    return status.st_ino == entry.inode or not os.path.exists(entry.copy)


def _is_changed(entry: Entry) -> bool:
    """Whether what is at the path differs from the original."""
    status = _status_in_place(entry.path)
    if status is None or entry.metadata is None:
        return (status is None) != (entry.metadata is None)
    if _is_original(entry, status) and not os.path.exists(entry.copy):
        return False
    try:
        return not _same_bytes(entry.held or "", entry.path)
    except OSError:
        return True


class _Restoration:
    def __init__(self, journal: OwnedJournal) -> None:
        self._journal = journal
        self._entries = sorted(journal.entries.values())  # a folder comes before what it holds
        self._kept = Kept(journal)
        self.result = Restored(self._kept)
        self._other_runs = other_journals(journal)
        self._held_inodes = {
            (link.st_dev, link.st_ino): entry
            for entry in reversed(journal.entries.values())
            if entry.is_file and (link := status_of(entry.link))
        }

    def _spare(self, entry: Entry, lifetime: range | None) -> bool:
        """Leave a file alone if the latest change to it is not the program's."""
        status = _status_in_place(entry.path)
        if status is None or is_folder(status):
            return False
        if lifetime and status.st_ctime_ns not in lifetime and status.st_mtime_ns not in lifetime:
            why = "has changed since that run"
        elif entry.path in self._journal.changed_by_others:
            why = "was changed by another process during the run"
        elif (
            stat.S_ISREG(status.st_mode)
            and not self._is_shared(entry.path)
            and _is_changed(entry)
            and (writer := outside_writer(entry.path))
        ):
            why = f"is being written by {writer}"
        else:
            return False
        if _is_changed(entry):
            self._give_up(entry, f"{why}, so it stays as it is")
        return True

    def _is_shared(self, path: str) -> bool:
        return any(path in other.entries for other in self._other_runs)

    def keep_originals(self) -> None:
        """Leave the program's files in place, and keep what they replaced."""
        for entry in self._entries:
            with suppress(OSError):
                if (held := entry.held) and not is_bytecode(entry.path) and _is_changed(entry):
                    self._kept.take_original(held, entry.path)
                    self.result.originals.append(entry.path)

    def run(self, lifetime: range | None) -> None:
        self._for_each(self._entries, self._grant_access)
        self._for_each(self._entries, self._rename_back)
        spared = {entry.path for entry in self._entries if self._spare(entry, lifetime)}
        self._entries = [entry for entry in self._entries if entry.path not in spared]
        self._for_each(reversed(self._entries), self._clear_path)
        self._for_each(self._entries, self._restore_bytes)
        self._for_each(self._entries, self._restore_name)
        # Of two entries for one file, the earlier has its metadata from before any change.
        order = {path: number for number, path in enumerate(self._journal.entries)}
        latest_first = sorted(self._entries, key=lambda entry: -order[entry.path])
        self._for_each(latest_first, self._restore_metadata)

    def _for_each(self, entries: Iterable[Entry], step: Callable[[Entry], None]) -> None:
        failed = set()
        for entry in entries:
            try:
                step(entry)
            except OSError as error:
                self._give_up(entry, f"could not be put back as it was ({error.strerror})")
                failed.add(entry.path)
        self._entries = [entry for entry in self._entries if entry.path not in failed]
        self.result.put_back = [path for path in self.result.put_back if path not in failed]

    def _give_up(self, entry: Entry, why: str) -> None:
        if held := entry.held:
            try:
                held = self._kept.take_original(held, entry.path)
            except OSError:
                del self._journal.entries[entry.path]  # so that what it holds is not discarded
        where = f" The original is {held}." if held else ""
        self.result.problems.append(f"{entry.path} {why}.{where}")

    def _grant_access(self, entry: Entry) -> None:
        """The program may have taken it away. The original's mode is set again at the end."""
        status = _status_in_place(entry.path)
        if status and not stat.S_ISLNK(status.st_mode):
            needed = os.R_OK | os.W_OK | os.X_OK if is_folder(status) else os.R_OK
            if not os.access(entry.path, needed):
                with suppress(OSError):
                    os.chmod(entry.path, status.st_mode | needed << 6)

    def _rename_back(self, entry: Entry) -> None:
        """Another user's folder can be renamed, though it cannot be emptied or made again."""
        if not (entry.is_folder and entry.metadata) or entry.metadata.owner == os.geteuid():
            return
        if os.path.lexists(entry.path):
            return
        for other in self._entries:
            status = status_of(other.path)
            if status and status.st_ino == entry.inode and not os.access(other.path, os.W_OK):
                os.rename(other.path, entry.path)
                self.result.put_back.append(entry.path)
                return

    def _clear_path(self, entry: Entry) -> None:
        """Take away what the program put at the path."""
        status = _status_in_place(entry.path)
        if status is None or _is_original(entry, status):
            return
        if is_folder(status) and not os.listdir(entry.path):
            os.rmdir(entry.path)
        elif is_folder(status) and entry.metadata is None:
            pass  # it holds what was let through, or what someone else wrote
        elif original := self._held_inodes.get((status.st_dev, status.st_ino)):
            self._keep_if_changed(original, entry.path)  # it is an original under another name
            os.unlink(entry.path)
        else:
            try:
                self._kept.take(entry.path)
            except OSError as error:
                os.rename(entry.path, aside := f"{entry.path}{_ASIDE}-{self._journal.folder.name}")
                self.result.problems.append(
                    f"{self._kept.folder} cannot take {entry.path} ({error.strerror}), so what "
                    f"the program wrote there is now {aside}."
                )

    def _keep_if_changed(self, original: Entry, path: str) -> bool:
        if not os.path.exists(original.copy) or _same_bytes(original.copy, path):
            return False
        try:
            self._kept.copy(path)
        except OSError as error:
            self.result.problems.append(
                f"{self._kept.folder} cannot take {path} ({error.strerror}), so what the program "
                "wrote there is dropped."
            )
        return True

    def _restore_bytes(self, entry: Entry) -> None:
        """They go back into the same file, which may have other names and other readers."""
        if not entry.is_file or not os.path.exists(entry.copy):
            return
        if _status_in_place(entry.path):
            file = entry.path
            is_changed = self._keep_if_changed(entry, entry.path)
        elif os.path.exists(entry.link):
            file = entry.link
            is_changed = not _same_bytes(entry.copy, entry.link)
        else:
            return
        if is_changed:
            if not os.access(file, os.W_OK):
                os.chmod(file, stat.S_IRUSR | stat.S_IWUSR)
            write_over(entry.copy, file)
            self.result.put_back.append(entry.path)

    def _restore_name(self, entry: Entry) -> None:
        if entry.metadata is None or _status_in_place(entry.path):
            return
        if os.path.realpath(folder := os.path.dirname(entry.path)) != folder:
            raise NotADirectoryError(0, "its folder is now a link")
        if entry.is_folder:
            os.mkdir(entry.path, 0o700)
        elif os.path.lexists(entry.link):
            os.rename(entry.link, entry.path)
        elif entry.target:
            os.symlink(entry.target, entry.path)
        else:
            shutil.move(entry.copy, entry.path)
        if not is_bytecode(entry.path):
            self.result.put_back.append(entry.path)

    def _restore_metadata(self, entry: Entry) -> None:
        if entry.metadata:
            entry.metadata.apply(entry.path)
            if os.lstat(entry.path).st_uid != entry.metadata.owner:
                self.result.problems.append(f"{entry.path} is back, but now belongs to you.")


def discard(journal: OwnedJournal) -> None:
    """Remove the journal and what it holds. Nothing else in a store is deleted."""
    files = [entry for entry in journal.entries.values() if entry.is_file]
    for held in (held for entry in files for held in (entry.link, entry.copy)):
        with suppress(OSError):
            os.unlink(held)
    journal.file.unlink()
    for store in {str(journal.folder), *(entry.store for entry in files)}:
        for folder, _, _ in os.walk(store, topdown=False):
            with suppress(OSError):
                Path(folder).rmdir()


def settle(journal: OwnedJournal, ended_well: bool, lifetime: range | None = None) -> Restored:
    """End a journal. The caller holds the lock on the journals.

    If no kernel was launched, the files stay as the program left them, unless we were killed. Then
    `lifetime` has the times, in ns, at which the program may have been running.
    """
    restoration = _Restoration(journal)
    if journal.launched or lifetime:
        restoration.run(lifetime)
    elif not ended_well:
        restoration.keep_originals()
    discard(journal)
    return restoration.result
