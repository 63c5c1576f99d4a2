"""A lasting copy of a project's source, in which a build redoes only what an edit touched.

Build tools go by the times of files, and miss some causes. An old product in a wheel would give a
wrong number, so whatever they could miss is handled here, or starts the build again from nothing.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cuda_overhead.environments.cache import InstallError, content_hash

_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inc|inl|pyx|pxd|pxi|rs)(\.in)?$")
_RECIPE = re.compile(r".*\.(py|toml|cfg)|MANIFEST\.in|Makefile")  # beside pyproject.toml
_RECIPE_ANYWHERE = re.compile(r"CMakeLists\.txt|.*\.cmake|meson\.build")


class Workspace:
    def __init__(self, folder: Path, place: Path) -> None:
        self.source, self._place = folder / "source", place
        self._manifest, self._unfinished = folder / "files.json", folder / "unfinished"

    def update(self, files: Mapping[str, Path]) -> bool:
        """Bring the copy into line with the files. Return whether the earlier products are kept."""
        old = json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}
        new = {name: content_hash({"": path}) for name, path in files.items()}
        changed = {name for name in new if old.get(name) != new[name]}
        self._manifest.unlink(missing_ok=True)
        if kept := bool(old) and self._may_keep(old, changed, old.keys() - new.keys()):
            self._drop_unfinished(old)
            for name in old.keys() - new.keys():
                (self.source / name).unlink(missing_ok=True)
            # A build may have rewritten or removed a source file, as when it stamps a version.
            changed |= {name for name in new if self._hash(name) != new[name]}
        else:
            shutil.rmtree(self.source, ignore_errors=True)
        for name in changed if kept else new:
            (copy := self.source / name).parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy(files[name], copy, follow_symlinks=files[name].is_file())
        if kept:
            self._touch_includers({Path(name).name.removesuffix(".in") for name in changed})
        self._manifest.write_text(json.dumps(new))
        return kept

    def forget(self) -> None:
        """The next build starts from nothing."""
        self._manifest.unlink(missing_ok=True)

    @contextmanager
    def building(self) -> Iterator[None]:
        """A tool that fails clears up after itself. One that is killed does not."""
        self._unfinished.touch()
        try:
            yield
        except InstallError:
            self._unfinished.unlink()
            raise
        self._unfinished.unlink()

    def _hash(self, name: str) -> str | None:
        path = self.source / name
        return content_hash({"": path}) if path.is_file() or path.is_symlink() else None

    def _present(self) -> Iterator[Path]:
        for parent, folders, names in os.walk(self.source):
            folders[:] = set(folders) - {".git"}
            yield from (path for name in names if not (path := Path(parent, name)).is_symlink())

    def _products(self, sources: Mapping[str, str]) -> list[Path]:
        return [p for p in self._present() if str(p.relative_to(self.source)) not in sources]

    def _may_keep(self, old: Mapping[str, str], changed: set[str], removed: set[str]) -> bool:
        products = {path.name for path in self._products(old)}
        for path in map(Path, changed | removed):
            if path.is_relative_to(self._place) and _RECIPE_ANYWHERE.fullmatch(path.name):
                return False
            if path.parent == self._place and _RECIPE.fullmatch(path.name):
                return False
            if (self.source / path).is_dir() or any(str(above) in old for above in path.parents):
                return False  # a file has become a folder, or the other way round
        return not any(
            path.name in products or _COMPILED.search(path.name)
            for path in map(Path, removed)
            if path.is_relative_to(self._place)
        )

    def _drop_unfinished(self, sources: Mapping[str, str]) -> None:
        if self._unfinished.exists():
            since = self._unfinished.stat().st_mtime
            for path in self._products(sources):
                if path.stat().st_mtime >= since:
                    path.unlink()

    def _touch_includers(self, names: set[str]) -> None:
        """setuptools does not compile a file again when only a header of it has changed."""
        if not (names := set(filter(_COMPILED.search, names))):
            return
        include = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<](?:.*/)?([^/\n">]+)[">]')
        waiting = {
            path: set(map(os.fsdecode, include.findall(path.read_bytes())))
            for path in self._present()
            if _COMPILED.search(path.name)
        }
        while found := [path for path, included in waiting.items() if included & names]:
            for path in found:
                del waiting[path]
                path.touch()
            names = {path.name for path in found}
