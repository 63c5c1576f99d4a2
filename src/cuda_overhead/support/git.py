"""What git knows about a folder."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.programs import run_to_end


class State(NamedTuple):
    root: Path
    commit: str
    changes: list[str]  # the paths with uncommitted changes

    @property
    def dirty(self) -> bool:
        return bool(self.changes)


def git(folder: Path, *arguments: str) -> str | None:
    """A command's output, or None outside a repository. It leaves the index as it is."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    done = run_to_end(command, os.environ | {"LC_ALL": "C"}, apart=True)
    if b"dubious ownership" in done.errors:
        raise InputError(f"git distrusts the owner of {folder}. Add it to git's safe.directory.")
    return None if done.status else os.fsdecode(done.output).removesuffix("\n")


def state(folder: Path, ignoring: Sequence[Path] = ()) -> State | None:
    root, commit = git(folder, "rev-parse", "--show-toplevel"), git(folder, "rev-parse", "HEAD")
    if not (root and commit):
        return None
    inside = [path.resolve() for path in ignoring if path.resolve().is_relative_to(root)]
    paths = [":/", *(f":(exclude,literal){path}" for path in inside)]
    changes = git(folder, "status", "--porcelain", "--untracked-files=all", "--", *paths)
    return State(Path(root), commit, [line[3:] for line in (changes or "").splitlines()])
