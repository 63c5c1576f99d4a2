"""Setting originals aside, before the changes that a program is about to make."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from cuda_overhead.host.guard.files import (
    Metadata,
    copy_whole,
    is_folder,
    outside_writer,
    status_of,
)
from cuda_overhead.host.guard.journal import (
    Entry,
    Journal,
    OwnedJournal,
    journals_locked,
    other_journals,
)
from cuda_overhead.host.guard.kept import Kept
from cuda_overhead.host.guard.listener import Change
from cuda_overhead.host.guard.others import WRITTEN, OtherWriters
from cuda_overhead.host.guard.places import journals_folder
from cuda_overhead.host.guard.policy import Policy, is_bytecode, is_within
from cuda_overhead.host.guard.syscalls import Action

_STORE_PREFIX = ".cuda-overhead-originals-"


def _below(folder: str) -> Iterator[str]:
    """What a folder holds at any depth, as endings of its path."""
    if is_folder(status_of(folder)):
        for parent, folders, files in os.walk(folder):
            yield from (f"{parent[len(folder) :]}/{name}" for name in (*folders, *files))


class Originals:
    def __init__(self, journal: OwnedJournal, policy: Policy, others: OtherWriters) -> None:
        self.other_writers = others
        self.problems: list[str] = []
        self._shared: set[str] = set()  # with other runs, which put them back too
        self._journal, self._policy = journal, policy
        self._journals = str(journals_folder())
        # Each original under its first name, since the program can give it others.
        self._by_inode: dict[tuple[int, int], Entry] = {}
        self._other_runs: list[Journal] = []
        self._stores: dict[tuple[str, int], str] = {}  # by mount point and device
        self._mount_points = {each.mountpoint for each in psutil.disk_partitions(all=True)}

    def prepare_for(self, change: Change) -> None:
        """Make the change safe. If that cannot be done, raise OSError: the call must fail."""
        action, paths = change
        path = paths[0]
        stores = [self._journals, *self._stores.values()]
        if any(is_within(each, stores) for each in paths):
            raise PermissionError(errno.EACCES, "the originals are kept there")
        self.note_other_writers()
        if action in (Action.RENAME, Action.EXCHANGE):
            if any(is_within(store, paths) for store in stores):
                raise OSError(errno.EBUSY, "the originals are kept below it")
            self._prepare_rename(*paths)
            if action is Action.EXCHANGE:
                self._prepare_rename(*reversed(paths))
        elif action is Action.LINK:
            self._prepare_new_name(*paths)
        elif (status := status_of(path)) is None:
            if action in (Action.WRITE, Action.CREATE):
                self._remember(path)
        elif action is Action.WRITE:
            self._prepare_write(path, status)
        elif action is not Action.CREATE:
            self._remember(path)
        if action in (Action.WRITE, Action.CREATE) and path in self._journal.entries:
            self.other_writers.expect(path, WRITTEN)

    def note_other_writers(self) -> None:
        for path in self.other_writers.changes():
            if path in self._journal.entries and path not in self._shared:
                self._read_other_runs()
                if self._entries_elsewhere(path):
                    self._shared.add(path)
                else:
                    self._journal.note_other_writer(path)

    def _prepare_write(self, path: str, status: os.stat_result) -> None:
        if not stat.S_ISREG(status.st_mode) or self._policy.is_stream(status):
            return
        if not os.access(path, os.W_OK):
            return  # the call will fail
        self._remember(path)
        if (entry := self._original_at(path)) and not os.path.exists(entry.copy):
            # Putting a live log or database back would undo what its other writer does meanwhile.
            if status.st_size and (writer := outside_writer(path)):
                raise OSError(errno.EBUSY, f"{writer} has it open for writing")
            self._copy(entry)

    def _prepare_rename(self, source: str, target: str) -> None:
        if status_of(source):
            for ending in ["", *_below(source)]:
                old = source + ending
                new = target + ending
                is_scratch = self._policy.is_scratch(old, self._journal.entries)
                # Whatever comes to a guarded place is taken away again, and so must go back.
                if self._is_guarded(new) and not is_scratch:
                    self._remember(old, always=True)
                self._prepare_new_name(old, new)
                if new in self._journal.entries:
                    self.other_writers.expect_move(old, new)

    def _prepare_new_name(self, old: str, new: str) -> None:
        if status_of(old):
            self._remember(old)
        if self._remember(new) or not (entry := self._original_at(old)):
            return
        # The new name will outlast the run, so the old one must not share its file.
        if entry.metadata and stat.S_ISREG(entry.metadata.mode):
            self._copy(entry)
            with suppress(FileNotFoundError):
                os.unlink(entry.link)

    def _original_at(self, path: str) -> Entry | None:
        status = status_of(path)
        return status and self._by_inode.get((status.st_dev, status.st_ino))

    def _is_guarded(self, path: str) -> bool:
        entries = self._journal.entries
        if is_bytecode(path) and path.rpartition("/__pycache__")[0] in entries:
            return True  # it belongs to a package that the program installs or removes
        return not (self._policy.lets_through(path) or self._policy.is_scratch(path, entries))

    def _give_up_original(self, entry: Entry) -> None:
        """Another process has written the file since, and that is now the one to put back."""
        self._by_inode = {inode: own for inode, own in self._by_inode.items() if own is not entry}
        if held := entry.held:
            place = Kept(self._journal).take_original(held, entry.path)
            self.problems.append(
                f"Another process changed {entry.path} during the run, and its version is put "
                f"back. The one from before the run is {place}."
            )
            with suppress(FileNotFoundError):
                os.unlink(entry.link)

    def _remember(self, path: str, always: bool = False) -> Entry | None:
        """Note what is at the path, unless it is noted already or its changes go through."""
        if path in self._journal.changed_by_others:
            self._give_up_original(self._journal.entries[path])
            self._set_aside(path)
        elif path not in self._journal.entries and (always or self._is_guarded(path)):
            with journals_locked():
                self._read_other_runs()
                for folder in Path(path).parents if self._other_runs else ():
                    self._adopt(str(folder))
                if not self._adopt(path):
                    self._set_aside(path)
        return self._journal.entries.get(path)

    def _set_aside(self, path: str) -> None:
        if (status := status_of(path)) is None:
            self._journal.add(Entry(path))
            return
        entry = Entry(path, Metadata.of(path), status.st_ino)
        if stat.S_ISLNK(status.st_mode):
            entry = entry._replace(target=os.readlink(path))
        if entry.is_folder:
            self._journal.add(entry)
            return
        entry = entry._replace(store=self._store_for(path))
        try:
            os.makedirs(os.path.dirname(entry.link), exist_ok=True)
            os.link(path, entry.link, follow_symlinks=False)
        except OSError:  # not every file system has hard links
            if stat.S_ISREG(status.st_mode):
                copy_whole(path, entry.copy)
        try:
            self._journal.add(entry)
        except OSError:
            for spare in entry.link, entry.copy:
                with suppress(OSError):
                    os.unlink(spare)
            raise
        status = os.lstat(path)  # on an overlay, the link may have given it another number
        self._by_inode.setdefault((status.st_dev, status.st_ino), entry)

    def _copy(self, entry: Entry) -> None:
        if os.path.exists(entry.copy):
            return
        with journals_locked():
            self._read_other_runs()
            others = [other.copy for other in self._entries_elsewhere(entry.path) if other.is_file]
            copy_whole(next(filter(os.path.exists, others), entry.link), entry.copy)
        self._journal.sync()

    def _read_other_runs(self) -> None:
        self._other_runs = other_journals(self._journal, self._other_runs)

    def _entries_elsewhere(self, path: str) -> list[Entry]:
        return [run.entries[path] for run in self._other_runs if path in run.entries]

    def _adopt(self, path: str) -> bool:
        """What another run has changed is no original, so take over that run's entry."""
        if path in self._journal.entries or not (found := self._entries_elsewhere(path)):
            return False
        theirs = entry = found[0]
        if theirs.is_file:
            entry = theirs._replace(store=self._store_for(path))
            held = [each for each in (theirs.copy, theirs.link) if os.path.isfile(each)]
            if held and not theirs.target:
                copy_whole(held[0], entry.copy)
            elif not theirs.target:
                return False
        self._journal.add(entry)
        self._shared.add(path)
        return True

    def _store_for(self, path: str) -> str:
        """A folder on the path's own mount: the journal's, or else the highest that we can make."""
        folders = self._folders_on_mount(path)
        mount = self._mount_of(folders)
        if mount not in self._stores:
            self._stores[mount] = str(self._journal.folder)
            if mount != self._mount_of(self._folders_on_mount(str(self._journal.file))):
                for folder in reversed(folders):
                    with suppress(OSError):
                        store = folder / f"{_STORE_PREFIX}{self._journal.folder.name}"
                        store.mkdir(0o700)
                        self._stores[mount] = str(store)
                        break
        return self._stores[mount]

    def _folders_on_mount(self, path: str) -> list[Path]:
        """The folders that hold the path, up to its mount point."""
        folders: list[Path] = []
        for folder in filter(os.path.isdir, Path(path).parents):
            if folders and folder.stat().st_dev != folders[0].stat().st_dev:
                break
            folders.append(folder)
            if str(folder) in self._mount_points:
                break
        return folders

    @staticmethod
    def _mount_of(folders: list[Path]) -> tuple[str, int]:
        return str(folders[-1]), folders[-1].stat().st_dev
