"""A project's source: a folder with its uncommitted edits, or a revision of it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cuda_overhead.gate.environments.revisions import exported
from cuda_overhead.support import git
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.installation import cache_folder

SOURCE_ENVIRONMENT = "CUDA_OVERHEAD_SOURCE_ENVIRONMENT"  # the pixi `source` environment sets it
MOST_FILES = 200_000
_NOT_SOURCE = {".git", ".pixi", ".venv", "__pycache__", "build"}


@dataclass(frozen=True)
class Checkout:
    tree: Path  # where the files lie
    home: Path  # the user's own folder for them: the repository's root, if there is one
    place: Path  # of the project, within either
    commit: str | None = None
    dirty: bool | None = None

    @property
    def project(self) -> Path:
        return self.tree / self.place

    def files(self) -> dict[str, Path]:
        if self.tree == self.home and self.commit:
            paths = _known_to_git(self.tree)
        else:
            paths = _walk(self.tree, _NOT_SOURCE if self.tree == self.home else set())
        cache = cache_folder().resolve() if self.tree == self.home else None
        own = (path for path in paths if not (cache and path.is_relative_to(cache)))
        if len(found := list(islice(own, MOST_FILES + 1))) > MOST_FILES:
            raise InputError(
                f"{self.home} holds over {MOST_FILES:,} files. Have git ignore those that the "
                "build does not need."
            )
        return {str(path.relative_to(self.tree)): path for path in found}


def _known_to_git(root: Path) -> Iterator[Path]:
    listing = git.git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in (root / name for name in (listing or "").split("\0") if name):
        if path.is_file() or path.is_symlink():
            yield path
        elif (path / ".git").exists():  # a submodule
            yield from _known_to_git(path)


def _walk(root: Path, left_out: set[str]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        folders[:] = set(folders) - left_out
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in (*names, *links))


def is_installable(folder: Path) -> bool:
    """A pyproject.toml that holds only tools' settings does not make it so."""
    toml = folder / "pyproject.toml"
    tables = rb"(?m)^[^\w\n]*?\[[ \t]*(project|build-system|tool\.poetry)\b"
    return (folder / "setup.py").is_file() or (
        toml.is_file() and bool(re.search(tables, toml.read_bytes()))
    )


def _place_of_project(folder: Path, top: Path) -> Path:
    """The nearest package at or above the folder. With none, it is a folder of plain modules."""
    above = [each for each in folder.parents if each.is_relative_to(top)]
    candidates = (folder / "cuda_bindings", folder, *above)
    return next(filter(is_installable, candidates), folder).relative_to(top)


def working_tree(folder: Path) -> Checkout:
    folder = folder.resolve()
    state = git.state(folder, [cache_folder()])
    # A folder that git ignores only lies inside the repository.
    if not state or not git.git(folder, "ls-files", "--cached", "--others", "--exclude-standard"):
        return Checkout(folder, folder, _place_of_project(folder, folder))
    place = _place_of_project(folder, state.root)
    return Checkout(state.root, state.root, place, state.commit, state.dirty)


def at_revision(folder: Path, root: Path, commit: str) -> Checkout:
    """The project that `folder` belongs to, as that commit has it."""
    tree = exported(root, commit)
    place = _place_of_project(folder.resolve(), root)
    if not (tree / place).is_dir():
        raise InputError(f"commit {commit[:10]} has no folder {place}. Name a later revision.")
    return Checkout(tree, root, _place_of_project(tree / place, tree), commit, False)


def source_checkout() -> str | None:
    """The checkout that the `source` environment measures. Other environments ignore it."""
    if not os.environ.get(SOURCE_ENVIRONMENT):
        return None
    if not (chosen := os.environ.get("CUDA_PYTHON_SRC")):
        raise InputError(
            "the source environment needs a checkout. Set CUDA_PYTHON_SRC=/path/to/cuda-python."
        )
    # pixi starts a task in the project's root, and keeps the caller's folder in INIT_CWD.
    folder = Path(os.environ.get("INIT_CWD", "."), Path(chosen).expanduser())
    if not (is_installable(folder) or is_installable(folder / "cuda_bindings")):
        raise InputError(
            f"{folder} holds no cuda_bindings project. Name a checkout of cuda-python, or its "
            "cuda_bindings folder."
        )
    return str(folder.absolute())
