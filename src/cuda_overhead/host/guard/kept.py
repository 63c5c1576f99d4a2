"""The folder that receives what a program wrote."""

import os
import shutil
from contextlib import suppress

from cuda_overhead.host.guard.files import copy_whole
from cuda_overhead.host.guard.journal import Journal
from cuda_overhead.host.guard.places import written_folder
from cuda_overhead.host.guard.policy import is_bytecode, is_within


class Kept:
    """Files lie in it as they did in the working folder, and others under their whole paths."""

    def __init__(self, journal: Journal) -> None:
        self.folder = written_folder() / journal.folder.name
        self._working_folder: str = journal.header["folder"]
        self.paths: list[str] = []  # where the program had put them

    def _place(self, path: str, part: str = "") -> str:
        if not part and is_within(path, [self._working_folder]):
            place = self.folder / os.path.relpath(path, self._working_folder)
        else:
            place = self.folder / (part or "_elsewhere") / path.lstrip("/")
        self.folder.parent.mkdir(exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        place.parent.mkdir(parents=True, exist_ok=True)
        return str(place)

    def copy(self, path: str) -> None:
        # One that is there is from a restoration that was cut short, and is the truer.
        if not os.path.lexists(place := self._place(path)):
            copy_whole(path, place)
            with suppress(OSError):
                shutil.copystat(path, place)
        self.paths.append(path)

    def take(self, path: str) -> None:
        if is_bytecode(path) and not os.path.isdir(path):
            os.unlink(path)
        else:
            _move(path, self._place(path))
            self.paths.append(path)

    def take_original(self, held: str, path: str) -> str:
        """Take an original that cannot go back to its path. Return where it now is."""
        place = self._place(path, "_originals")
        while os.path.lexists(place):
            place += ".later"
        _move(held, place)
        return place


def _move(source: str, target: str) -> None:
    def copy(source: str, target: str) -> None:
        if os.path.isfile(source):  # a socket or a pipe holds nothing
            copy_whole(source, target)
            with suppress(OSError):
                shutil.copystat(source, target)

    shutil.move(source, target, copy)
