"""What git knows about a folder."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.programs import run_to_end

# Hooks and `git bisect run` set these. They would turn a command in our copy on the user's index.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class State(NamedTuple):
    root: Path
    commit: str
    changes: list[str]  # the paths with uncommitted changes

    @property
    def dirty(self) -> bool:
        return bool(self.changes)


def unbound_environment() -> dict[str, str]:
    """Ours, without the variables that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _PLACES}


def git(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> str | None:
    """A command's output, or None outside a repository. It leaves the index as it is."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    environment = {**unbound_environment(), "LC_ALL": "C", **(variables or {})}
    done = run_to_end(command, environment, apart=True)
    if b"dubious ownership" in done.errors:
        raise InputError(f"git distrusts the owner of {folder}. Add it to git's safe.directory.")
    return None if done.status else os.fsdecode(done.output).removesuffix("\n")


def root_of(folder: Path) -> Path | None:
    return Path(root) if (root := git(folder, "rev-parse", "--show-toplevel")) else None


def state(folder: Path, ignoring: Sequence[Path] = ()) -> State | None:
    root = root_of(folder)
    commit = git(folder, "rev-parse", "HEAD")
    if not (root and commit):
        return None
    inside = [path.resolve() for path in ignoring if path.resolve().is_relative_to(root)]
    paths = [":/", *(f":(exclude,literal){path}" for path in inside)]
    changes = git(folder, "status", "--porcelain", "--untracked-files=all", "--", *paths)
    return State(root, commit, [line[3:] for line in (changes or "").splitlines()])
