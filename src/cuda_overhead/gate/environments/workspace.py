"""A lasting copy of a project's source, in which a build redoes only what an edit touched.

Build tools go by the times of files, and miss some causes. An old product in a wheel would give a
wrong number, so whatever they could miss is handled here, or starts the build again from nothing.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cuda_overhead.gate.environments.influence import Influence
from cuda_overhead.support.cache import InstallError, content_hash


class Workspace:
    def __init__(self, folder: Path, place: Path) -> None:
        self.source = folder / "source"
        self._place = place
        self._manifest = folder / "files.json"
        self._unfinished = folder / "unfinished"

    def update(self, files: Mapping[str, Path]) -> bool:
        """Bring the copy into line with the files. Return whether the earlier products are kept."""
        old = json.loads(self._manifest.read_bytes()) if self._manifest.exists() else {}
        new = {name: content_hash({"": path}) for name, path in files.items()}
        changed = {name for name in new if old.get(name) != new[name]}
        self._manifest.unlink(missing_ok=True)
        if old:
            self._drop_unfinished(old)
        kept = bool(old) and self._may_keep(old, changed, old.keys() - new.keys())
        if kept:
            for name in old.keys() - new.keys():
                (self.source / name).unlink(missing_ok=True)
            # A build may have rewritten or removed a source file, as when it stamps a version.
            changed |= {name for name in new if self._hash(name) != new[name]}
        else:
            shutil.rmtree(self.source, ignore_errors=True)
        for name in changed if kept else new:
            copy = self.source / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy(files[name], copy, follow_symlinks=files[name].is_file())
        if kept and changed:  # setuptools does not compile a file again for a header's sake
            for path in self._influence(new).includers(map(Path, changed)):
                path.touch()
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

    def _influence(self, sources: Mapping[str, str]) -> Influence:
        own = {self.source / name for name in sources}
        return Influence(self._present(), own, self.source / self._place)

    def _may_keep(self, old: Mapping[str, str], changed: set[str], removed: set[str]) -> bool:
        products = {path.name for path in self._products(old)}
        influence = self._influence(old)
        for name in changed | removed:
            path = Path(name)
            if (self.source / path).is_dir() or any(str(above) in old for above in path.parents):
                return False  # a file has become a folder, or the other way round
            if name in removed and path.is_relative_to(self._place) and path.name in products:
                return False  # the build has a copy of it
            if not influence.is_followed(self.source / path, name in removed):
                return False
        return True

    def _drop_unfinished(self, sources: Mapping[str, str]) -> None:
        if self._unfinished.exists():
            since = self._unfinished.stat().st_mtime
            for path in self._products(sources):
                if path.stat().st_mtime >= since:
                    path.unlink()
