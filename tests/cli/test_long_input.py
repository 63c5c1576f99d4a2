"""Long runs in users' files. Backtracking over them would take hours, and so never end a test."""

import pytest

from cuda_overhead.gate.environments.checkout import is_installable
from cuda_overhead.gate.settings import read_settings
from cuda_overhead.support.errors import InputError

BLANK = "\n" * 1_000_000


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (f"{BLANK}[tool]{BLANK}other = 1", {}),
        (f"{BLANK}[tool]{BLANK}cuda-overhead.processes = 3", {"processes": 3}),
        (f'{BLANK}["tool"."cuda-overhead"]\nprocesses = 3', {"processes": 3}),
    ],
    ids=["none", "dotted", "quoted"],
)
def test_blank_lines_in_a_settings_file(tmp_path, text, values):
    (tmp_path / "pyproject.toml").write_text(text)
    assert (read_settings(tmp_path).values, is_installable(tmp_path)) == (values, False)


@pytest.mark.parametrize("key", ["target", "threshold"])
def test_a_setting_of_many_digits(tmp_path, key):
    (tmp_path / "pyproject.toml").write_text(f"[tool.cuda-overhead]\n{key} = '{'1' * 10**6}!'")
    with pytest.raises(InputError, match=key):
        read_settings(tmp_path)
