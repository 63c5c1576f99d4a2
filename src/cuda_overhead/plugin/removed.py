"""A failing test for each case of the base revision that has since been removed or skipped."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from cuda_overhead.bench.cases.states import code_of_case
from cuda_overhead.gate.diff.removed import removed_cases
from cuda_overhead.gate.environments.checkout import Checkout, at_revision, working_tree
from cuda_overhead.gate.environments.revisions import commit_named
from cuda_overhead.plugin import FIGURES, has_collected_name, mentions_us
from cuda_overhead.plugin.collection import CaseItem, Collection
from cuda_overhead.support import git


class LostCase(pytest.Item):
    def __init__(self, *, fate: str, **others: Any) -> None:
        super().__init__(**others)
        self._fate = fate
        self.add_marker(FIGURES)
        self.extra_keyword_matches.add(self.path.name)

    def runtest(self) -> None:
        base = self.config.option.overhead_base
        pytest.fail(f"It is a case at {base}, and {self._fate}.", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def add_lost_cases(
    session: pytest.Session, collection: Collection, items: list[pytest.Item]
) -> None:
    """Add a failing item for each lost case in the files and folders that pytest was given."""
    config = session.config
    project = Path(collection.settings.get("project", config.rootpath))
    root = git.root_of(project)
    if not (root and (commit := commit_named(config.option.overhead_base, root))):
        return
    base = at_revision(project, root, commit)
    head = working_tree(project)
    present = {item.case.form for item in items if isinstance(item, CaseItem)}

    def lost(name: str, path: Path, fate: str) -> LostCase:
        nodeid = f"{os.path.relpath(path, config.rootpath.resolve())}::{name}"
        return LostCase.from_parent(session, name=name, path=path, nodeid=nodeid, fate=fate)

    for index, item in enumerate(items):
        if isinstance(item, CaseItem) and item.is_skipped() and _is_rewritten(item, base):
            items[index] = lost(item.name, item.path.resolve(), "is now changed and skipped")
    given = _given_paths(config, base)
    files = [*collection.listed_files, *collection.met_files, *_found_in(base, given, session)]
    for form, path in removed_cases(base, head, files, by_settings=True).items():
        if form not in present and any(map(path.is_relative_to, given)):
            items.append(lost(form.case.partition(".")[2], path, "the working tree lacks it"))


def _given_paths(config: pytest.Config, base: Checkout) -> list[Path]:
    """Return pytest's paths, and those of `testpaths` that it left out as only BASE has them."""
    start = config.invocation_params.dir.resolve()
    given = [(start / name).resolve() for name in config.args]
    uses_testpaths = not config.option.file_or_dir and start == config.rootpath.resolve()
    if uses_testpaths and start.is_relative_to(base.home):
        earlier = base.tree / start.relative_to(base.home)
        for pattern in config.getini("testpaths"):
            # As in pytest. Path.glob refuses "." and absolute patterns.
            names = glob.glob(pattern, root_dir=earlier, recursive=True)  # noqa: PTH207
            given += [(start / name).resolve() for name in names]
    return given


def _found_in(base: Checkout, given: Sequence[Path], session: pytest.Session) -> Iterator[str]:
    """The files in which this run would have looked for cases at BASE."""
    for name, earlier in base.files().items():
        path = base.home / name
        if has_collected_name(path, session.config) and mentions_us(earlier):
            starts = filter(path.is_relative_to, given)
            if any(not _is_ignored(path, start, session) for start in starts):
                yield str(path)


def _is_ignored(file: Path, start: Path, session: pytest.Session) -> bool:
    """Whether pytest would ignore the file. It checks `norecursedirs` only on present folders."""
    config = session.config
    below = [path for path in (file, *file.parents) if start in path.parents]
    patterns = config.getini("norecursedirs")
    return any(folder.match(pattern) for folder in below[1:] for pattern in patterns) or any(
        session.gethookproxy(path.parent).pytest_ignore_collect(collection_path=path, config=config)
        for path in below
    )


def _is_rewritten(item: CaseItem, base: Checkout) -> bool:
    if not (path := item.path.resolve()).is_relative_to(base.home):
        return False
    earlier = base.tree / path.relative_to(base.home)
    old = code_of_case(earlier.read_bytes(), item.name) if earlier.is_file() else None
    return old is not None and old != code_of_case(path.read_bytes(), item.name)
