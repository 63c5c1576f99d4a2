"""What a lasting build folder keeps, and what it has built again."""

import os

import pytest

from cuda_overhead.environments.workspace import Workspace


@pytest.fixture
def update(tmp_path):
    """Bring a workspace into line with some texts. Give what it kept, and what has a new time."""
    (tree := tmp_path / "tree").mkdir()
    (folder := tmp_path / "work").mkdir()
    workspace = Workspace(folder, tree.relative_to(tree))

    def run(**changes):
        texts = {"setup.py": "", "a.c": '#include "a.h"', "a.h": "", "b.c": ""}
        texts |= {name.replace("_", "."): text for name, text in changes.items()}
        for name, text in texts.items():
            (tree / name).write_text(text or "")
        workspace.update({name: tree / name for name, text in texts.items() if text is not None})
        touched = {path.name for path in workspace.source.iterdir() if path.stat().st_mtime}
        kept = (product := workspace.source / "a.o").exists()
        product.touch()
        for path in workspace.source.iterdir():
            os.utime(path, (0, 0))
        return kept, touched

    run()
    return run


def test_an_edit_touches_its_file_and_those_that_include_it(update):
    assert update() == (True, set())
    assert update(b_c="int b;") == (True, {"b.c"})
    assert update(b_c="int b;", a_h="int a;") == (True, {"a.c", "a.h"})


@pytest.mark.parametrize("change", [{"setup_py": "# new flags"}, {"b_c": None}])
def test_a_new_recipe_or_a_removed_source_starts_from_nothing(update, change):
    assert not update(**change)[0]
