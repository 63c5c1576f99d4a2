"""Every cuda-overhead command that the docs and the help show is run, with little effort."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cuda_overhead.cli import main
from cuda_overhead.cli.parser import parse
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.environments.specs import Specs
from cuda_overhead.support.tools import find_tool
from ncu_files import long_form
from nsys_files import Export
from ptxas_logs import NEW_LOG

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCKS = "".join(
    block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
)
COMMANDS = list(
    dict.fromkeys(re.findall(r"^cuda-overhead (.*)", BLOCKS.replace("\\\n", " "), re.M))
)
NAMES = [
    "run", "compare", "census", "diff", "sweep", "sweep versions", "sweep arch", "trace",
    "trace cases", "trace script", "trace read", "kernels", "ncu", "report", "verify", "selftest",
    "doctor", "exec", "profile", "explain",
]  # fmt: skip
PAGE_OF = "import json, runpy, sys; print(json.dumps(runpy.run_path(sys.argv[1])['page']()))"
LITTLE = {
    "run": "--debug-single-value",
    "census": "-p 1",
    "diff": "-p 1 --budget 0.01",
    "sweep versions": "-p 1",
}


def needs_nsight(command):
    return bool(
        re.search(r"^trace (cases|script)|--trace\b(?!-)|\.nsys-rep|\.ncu-rep|--run ", command)
    )


def suite_of(command):
    if needs_nsight(command):
        return pytest.mark.nsight
    return pytest.mark.valgrind if re.search(r"^explain|--metric instructions", command) else ()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("samples")
    for name in ("examples", "results/reference"):
        shutil.copytree(ROOT / name, folder / name)
    for name in (
        "run --debug-single-value -b launch --output-dir {}",
        "census --filter Event -p 1 -o {}/census.json",
    ):
        subprocess.run(
            [sys.executable, "-m", "cuda_overhead", *name.format(folder).split()],
            check=True,
            capture_output=True,
        )
    shutil.copy(folder / "results-python.json", folder / "baseline.json")
    for name in ("before.json", "after.json"):
        shutil.copy(ROOT / "tests/data/profile-1.json", folder / name)
    export = Export()
    export.range("step", 0, 100)
    export.call("cuLaunchKernel", 10, 20, work=[(30, 40)])
    export.save(folder / "trace.sqlite")
    (folder / "profile.csv").write_text(long_form(("k", 1000, "10.0", "50")))
    (folder / "saxpy.cu").write_text("__global__ void saxpy(float a, float* x) { *x *= a; }")
    (folder / "build.log").write_text(NEW_LOG)
    for program in ("app", "bin/make"):
        (folder / program).parent.mkdir(exist_ok=True)
        (folder / program).write_text("#!/bin/sh\n")
        (folder / program).chmod(0o755)
    return folder


@pytest.mark.usefixtures("selftest_checks")
@pytest.mark.parametrize("command", [pytest.param(c, marks=suite_of(c)) for c in COMMANDS])
def test_a_command_in_the_docs_runs(cli, samples, monkeypatch, command):
    if needs_nsight(command) and not (find_tool("nsys") and find_tool("ncu")):
        pytest.skip("needs `pixi run -e profile test`")
    shutil.copytree(samples, ".", dirs_exist_ok=True)
    # Every release and checkout stands for this environment, and two cases for many.
    monkeypatch.setattr(Specs, "_kind", lambda *_: "release")
    monkeypatch.setattr(
        Specs, "environment", lambda _, spec, launch, say: Environment(replace(launch, label=spec))
    )
    monkeypatch.setattr(
        "cuda_overhead.gate.versions.names.releases_between", lambda *ends: list(ends)
    )
    monkeypatch.setattr(
        "cuda_overhead.bench.engine.selection.CORE_CALLS", {"event.event_record": 1}
    )
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
    words = shlex.split(command.partition(" > ")[0], comments=True)
    words = [word for word in words if word not in ("--fast", "--rigorous")]
    words += next((flags.split() for name, flags in LITTLE.items() if command.startswith(name)), [])
    done = cli(*words)
    # So little effort decides nothing, and with no GPU ncu can profile nothing.
    if "--check" in words and words[0] != "compare":
        assert (done.status, done.err.splitlines()[-1]) == (1, "check failed: no row was decided")
    elif "--run" in words:
        assert (done.status, "failed (1)" in done.out) == (3, True), done.err
        assert re.search(r"^\(1\) ncu (wrote no report|exited with status)", done.out, re.M)
    else:
        assert done.status == 0, done.err
        assert done.out or "Wrote" in done.err or words[0] == "exec"


@pytest.mark.parametrize("name", NAMES)
def test_each_command_has_an_example_that_parses_and_a_place_in_the_manual(
    capsys, monkeypatch, name
):
    with pytest.raises(SystemExit):
        main([*name.split(), "--help"])
    example = shlex.split(capsys.readouterr().out.partition("example:\n")[2])
    assert example[: 1 + len(name.split())] == ["cuda-overhead", *name.split()]
    assert any(command.startswith(name) for command in COMMANDS)
    monkeypatch.chdir(ROOT)
    assert parse(example[1:])[0].__name__.startswith(
        ".".join(["cuda_overhead.cli.commands", *name.split()])
    )


def test_help_imports_nothing_heavy(python):
    code = """
import json, sys
from cuda_overhead.cli.parser import parse
parse(["run"])
heavy = "numpy", "rich", "pyperf", "jinja2", "cuda.bindings"
print(json.dumps([name for name in heavy if name in sys.modules]))
"""
    assert python(code) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, part in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if part else []
        slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        assert not part or part in slugs, f"{name}#{part}"
    assert page.name == "README.md" or str(page.relative_to(ROOT)) in PAGES[0].read_text()


def test_the_architecture_pages_examples_are_real():
    text = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"\]\(([^)]+)\)[^\]]*?```python\n(.*?)```", text, re.S)
    assert len(examples) == 4
    assert [path for path, code in examples if code not in (ROOT / "docs" / path).read_text()] == []


def test_the_list_of_cases_is_up_to_date(python):
    assert python(PAGE_OF, ROOT / "scripts/list_cases.py") == (ROOT / "docs/cases.md").read_text()


def test_the_list_of_unsupported_functions_is_up_to_date(python):
    made, kept = (
        python(PAGE_OF, ROOT / "scripts/list_unsupported.py"),
        (ROOT / "docs/drivers.md").read_text(),
    )
    if len({re.findall(r"headers of CUDA [\d.]+", text)[0] for text in (made, kept)}) > 1:
        pytest.skip("the page is of other headers")
    assert made == kept
