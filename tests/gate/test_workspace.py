"""What a lasting build folder keeps, and what it has built again."""

import os

import pytest

from cuda_overhead.gate.environments.workspace import Workspace


@pytest.fixture
def update(tmp_path):
    """Bring a workspace into line with some texts. Give what it kept, and what has a new time."""
    (tree := tmp_path / "tree").mkdir()
    (folder := tmp_path / "work").mkdir()
    workspace = Workspace(folder, tree.relative_to(tree))

    def run(**changes):
        texts = {"setup.py": "import os", "a.c": '#include "a.h"', "a.h": "", "b.c": ""}
        texts |= {name.replace("__", "/").replace("_", "."): text for name, text in changes.items()}
        for name, text in texts.items():
            (tree / name).parent.mkdir(exist_ok=True)
            (tree / name).write_text(text or "")
        workspace.update({name: tree / name for name, text in texts.items() if text is not None})
        touched = {path.name for path in workspace.source.glob("*.*") if path.stat().st_mtime}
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


def test_an_included_file_may_have_any_suffix(update):
    chain = {"a_h": '#include "x.tpp"', "x_tpp": '#include "y.def"', "y_def": ""}
    update(**chain)
    assert update(**chain | {"y_def": "1"}) == (True, {"a.c", "a.h", "x.tpp", "y.def"})


@pytest.mark.parametrize(
    ("setup", "name", "is_kept"),
    [
        ("from tools.flags import FLAGS", "tools__flags_py", False),
        ("from tools import (\n  flags,\n)", "tools__flags_py", False),
        ("import tools.first", "tools__flags_py", False),
        ("run_path('tools/flags.py')", "tools__flags_py", False),
        ("open('tests/flags.txt')", "tests__flags_txt", False),
        ("", "lib__table_json", False),
        ("", "forced_h", False),
        ("import_module('tools.flags')", "tools__flags_py", False),
        ("sys.path.append('tools'); import flags", "tools__flags_py", False),
        ("", "tools__flags_py", True),
        ("from setuptools import first", "tools__flags_py", True),
        ("import glob", "tools__glob_py", True),
        ("", "tests__data_json", True),
        ("open('README.md')", "README_md", True),
    ],
)
def test_whatever_the_build_may_read_starts_from_nothing(update, setup, name, is_kept):
    files = {"setup_py": setup, "tools__first_py": "from . import flags"}
    update(**files, **{name: "1"})
    assert update(**files, **{name: "2"})[0] == is_kept
