"""A case's hash follows all that it uses, and released hashes stay comparable."""

import itertools
import json
from pathlib import Path

import pytest

from cuda_overhead.bench.cases.catalogue import source_of
from cuda_overhead.bench.cases.sources import cut_twin
from cuda_overhead.bench.cases.user import add_user_cases
from cuda_overhead.bench.engine.selection import read_catalogue
from cuda_overhead.bench.model import Launch, sources_differ
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.write import to_json
from fakes import result, series

ROOT = Path(__file__).parents[2]
FILE = """
import random
from cuda_overhead import case
SIZE = 1
ARGS, OTHER = [1], [2]
OPTIONS = dict(size=1)
{}

@case
def mine(bench):
    for _ in bench.loop():
        SIZE, ARGS, OPTIONS
"""
numbers = itertools.count()


@pytest.fixture
def hash_of(tmp_path):
    def read(statement):
        (folder := tmp_path / str(next(numbers))).mkdir()
        (folder / "own.py").write_text(FILE.format(statement))
        add_user_cases(cases := {}, [folder / "own.py"], True)
        return source_of(cases["own.mine"]).hash

    return read


@pytest.mark.parametrize(
    "statement",
    [
        "SIZE = {}\nSIZE = SIZE * 2",
        "SIZE += {}",
        "FIRST = SIZE = {}",
        "try:\n    SIZE = {}\nexcept ValueError:\n    pass",
        "ARGS.append({})",
        "ARGS.extend(range({}))\nARGS.reverse()",
        "OPTIONS['a'] = {}\nOPTIONS['b'] = 0",
        "for n in range({}):\n    ARGS.append(n)",
        "if True:\n    OPTIONS.update(size={})",
        "LAST = OPTIONS.setdefault('a', {})",
        "ALIAS = ARGS\nALIAS.append({})",
        "def grow():\n    global SIZE\n    SIZE = {}\ngrow()",
        "def fill(items):\n    items.append({})\nfill(ARGS)",
        "def note(f):\n    ARGS.append({})\n@note\ndef other():\n    pass",
        "from math import log as SIZE\nif {} > 3:\n    from math import exp as SIZE",
        "class SIZE: n = 0\ndef set_up(c): c.n = {}\nset_up(SIZE)",
        "class SIZE: n = []\nSIZE.n.append({})",
        "if __name__ != '__main__':\n    ARGS.append({})",
        "if __name__ == '__main__':\n    pass\nelse:\n    ARGS.append({})",
        "ALIAS = ARGS\nALIAS += [{}]",
        "ARGS = [[]]\nfor _, row in enumerate(ARGS):\n    row.append({})",
        "def get(): return ARGS\nget().append({})",
        "random.seed({})",
        "random.MODE = {}",
        "globals()['SIZE'] = {}",
    ],
)
def test_a_statement_that_changes_a_value_in_use_changes_the_hash(hash_of, statement):
    assert hash_of(statement.format(3)) == hash_of(statement.format(3))
    assert hash_of(statement.format(3)) != hash_of(statement.format(4))


@pytest.mark.parametrize(
    "statement",
    [
        "# {}",
        "UNUSED = SIZE * {}",
        "UNUSED = len(ARGS) + {}",
        "SPARE = []\nSPARE.append({})",
        "print(ARGS, {})",
        "def unused():\n    ARGS.append({})",
        "@case(batch={})\ndef other(bench):\n    ARGS.append(1)",
        "if __name__ == '__main__':\n    ARGS.append({})",
    ],
)
def test_any_other_statement_does_not(hash_of, statement):
    assert hash_of(statement.format(3)) == hash_of("")


def test_a_case_inside_a_condition_is_hashed_whole(hash_of):
    text = "def use():\n    return {}\nif True:\n    SIZE = use()"
    assert hash_of(text.format(3)) != hash_of(text.format(4))


def test_only_the_cases_that_were_edited_have_other_hashes_than_released_files():
    released = json.loads((ROOT / "tests/data/source-hashes-1.json").read_text())
    cases = read_catalogue(Launch(), Setup("fast", 0, [str(ROOT / "examples/launcher.py")]))
    hashes = {str(case.form): case.source_hash for case in cases}
    with_rows = {name: old for name, old in released.items() if not name.startswith("controls.")}
    assert {name for name, old in with_rows.items() if "@" not in name and hashes[name] != old} == {
        "ctx_device.ctx_get_current[cuda.core]",
        "memory.memcpy_htod",
        "memory.memcpy_htod_address",
    }


def test_a_released_hash_is_compared_on_what_it_covers(cli, hash_of):
    plain, grown = hash_of(""), hash_of("ARGS.append(1)")
    assert sources_differ(series(1, source_hash=plain), series(1, source_hash=grown))
    for name, text in (("old.json", plain), ("new.json", grown)):
        Path(name).write_bytes(to_json(result("python", {"own.mine": series(9, source_hash=text)})))
    old = json.loads(Path("old.json").read_text())
    del old["metadata"]["source_hash_version"]
    Path("old.json").write_text(json.dumps(old))
    assert cli("diff", "old.json", "new.json", "--format", "json").rows["own.mine"]["change"] == 0


def test_twins_need_no_blank_line_between_them():
    first, second = "TWIN(a, x) { return f(); }", "// Why.\nTWIN(a, y) {\n  return {};\n}"
    helper = "static Status f() { return {}; }"
    expected = {f"{first}\n\n{helper}", second}
    for gap, order in itertools.product(("\n", "\n\n"), ((first, second), (second, first))):
        lines = gap.join([helper, *order]).split("\n")
        starts = [number for number, line in enumerate(lines, 1) if line.startswith("TWIN")]
        assert {cut_twin("\n".join(lines), start) for start in starts} == expected
