"""Which changes of a project's files a build tool can be trusted to follow by itself."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

_UNIT = re.compile(r".*\.(c|cc|cpp|cxx|cu|pyx|pxd|pxi|rs)(\.in)?")  # the tools track these
_HEADER = re.compile(r".*\.(cuh|h|hh|hpp|hxx)(\.in)?")
_RECIPE = re.compile(r".*\.(py|toml|cfg)|MANIFEST\.in|Makefile")  # beside pyproject.toml
_RECIPE_ANYWHERE = re.compile(r"CMakeLists\.txt|.*\.cmake|meson\.build")
_PROSE = re.compile(r".*\.(md|rst|pyi|png|svg)|LICENSE.*|\.git.*")
_NOT_BUILT = {"docs", "doc", "tests", "test", "examples", "benchmarks", ".github"}
_NOT_SCRIPTS = {"__init__.py", "setup.py"}  # named for a version, or in a comment
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<](?:.*/)?([^/\n">]+)[">]')
_IMPORT = re.compile(
    r"(?:\bfrom\s+([\w.]+)\s+)?\b(?:import(?:_module)?|build-backend)\b\s*(\([^()]*\)|.*)"
)
Module = tuple[str, ...]  # a dotted name


def _included_as(path: Path) -> str:
    return path.name.removesuffix(".in")


def _imports(text: str) -> Iterator[Module]:
    """What a script may import from its tree, with each package on the way."""
    for package, names in _IMPORT.findall(text):
        for name in re.findall(r"[\w.]+", names):
            parts = tuple(filter(None, f"{package}.{name}".split(".")))
            if parts and (package.startswith(".") or parts[0] not in sys.stdlib_module_names):
                yield from (parts[:end] for end in range(1, len(parts) + 1))


def _is_imported(path: Path, modules: set[Module]) -> bool:
    """From any folder, since a script may add one to its search path."""
    parts = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
    return path.suffix == ".py" and any(parts[start:] in modules for start in range(len(parts)))


class Influence:
    """`files` are all those of a tree that was built, its products too. `project` lies in it."""

    def __init__(self, files: Iterable[Path], sources: Collection[Path], project: Path) -> None:
        self._files = list(files)
        self._sources = sources
        self._project = project

    def is_followed(self, path: Path, is_removed: bool) -> bool:
        if _PROSE.fullmatch(path.name):
            return True
        if self._is_recipe(path):
            return False
        is_inside = path.is_relative_to(self._project)
        is_included = any(_included_as(path) in names for names in self._includes.values())
        if _UNIT.fullmatch(path.name):
            return not (is_removed and (is_inside or is_included))
        words, modules = self._recipe
        if path.name in words or _is_imported(path, modules):
            return False
        if is_included:
            return not is_removed
        if not is_inside or path.suffix == ".py":
            return True
        return not _NOT_BUILT.isdisjoint(path.relative_to(self._project).parts[:-1])

    def includers(self, changed: Iterable[Path]) -> list[Path]:
        """Those that include any of them, directly or not."""
        names = set(map(_included_as, changed))
        waiting = dict(self._includes)
        every = []
        while found := [path for path, included in waiting.items() if included & names]:
            every += found
            waiting = {path: waiting[path] for path in waiting.keys() - found}
            names = set(map(_included_as, found))
        return every

    def _is_recipe(self, path: Path) -> bool:
        is_beside = path.parent == self._project and _RECIPE.fullmatch(path.name)
        is_below = path.is_relative_to(self._project) and _RECIPE_ANYWHERE.fullmatch(path.name)
        return bool(is_beside or is_below)

    @cached_property
    def _includes(self) -> dict[Path, set[str]]:
        """What each compiled file includes. An included one may have any suffix."""
        known: dict[Path, set[str]] = {}
        found = [p for p in self._files if _UNIT.fullmatch(p.name) or _HEADER.fullmatch(p.name)]
        while found:
            known |= {p: set(map(os.fsdecode, _INCLUDE.findall(p.read_bytes()))) for p in found}
            names = {name for path in found for name in known[path]}
            found = [p for p in self._files if p not in known and _included_as(p) in names]
        return known

    @cached_property
    def _recipe(self) -> tuple[set[str], set[Module]]:
        """The words and the imports of the build's scripts, and of the scripts that they name."""
        words: set[str] = set()
        modules: set[Module] = set()
        waiting = {path for path in self._files if path in self._sources}
        found = set(filter(self._is_recipe, waiting))
        while found:
            for text in (os.fsdecode(path.read_bytes()) for path in found):
                words.update(re.findall(r"[\w.+-]+", text))
                modules.update(_imports(text))
            waiting -= found
            scripts = {word for word in words if word.endswith(".py")} - _NOT_SCRIPTS
            found = {p for p in waiting if p.name in scripts or _is_imported(p, modules)}
        return words, modules
