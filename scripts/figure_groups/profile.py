"""How right `profile` is, and what it costs. It needs the frameworks environment, and py-spy."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from cuda_overhead.support.units import format_ns
from figure_groups import command, measured, table

PROGRAMS = Path(__file__).with_name("programs")
TRIALS = 3
PLANTED = {"library": "functions", "module": "modules", "thread": "lines", "child": "lines"}


def printed(folder: Path) -> list[float]:
    return list(map(float, (folder / "out").read_text().split()))


def profile(folder: Path, script: str, *arguments: object) -> Any:
    flags = ["--step", "step", "--format", "json", "--allow-writes", folder]
    words = [PROGRAMS / script, *flags, "--", folder / "out", *arguments]
    return json.loads(command("profile", *words).output)


def under_exec(folder: Path, *words: object) -> list[float]:
    command("exec", "--allow-writes", folder, "--", *words)
    return printed(folder)


def gpt2(folder: Path) -> str:
    """Each run also times fixed work in C, which takes the machine's state out of the ratios."""
    program = [sys.executable, PROGRAMS / "gpt2.py", folder / "out"]
    spy = ["py-spy", "record", "-o", folder / "flame.svg", "--"]
    trials = []
    for _ in range(TRIALS):
        found = {"the program's own clock, under `exec`": under_exec(folder, *program)}
        step_ns = profile(folder, "gpt2.py")["step_ns"]
        own_ns, fixed_ns = printed(folder)
        found["`profile`"] = [step_ns, fixed_ns]
        found["its own clock, under `profile`"] = [own_ns, fixed_ns]
        found["its own clock, under py-spy at 100 Hz"] = under_exec(folder, *spy, *program)
        found["its own clock, under torch.profiler with stacks"] = under_exec(folder, *program, "x")
        trials.append(found)
    plain, *_ = trials[0]
    ratios = {name: median(t[name][0] / t[name][1] for t in trials) for name in trials[0]}
    rows = [
        [name, format_ns(median(t[name][0] for t in trials)), f"{ratio / ratios[plain] - 1:+.1%}"]
        for name, ratio in ratios.items()
    ]
    return table(["a step of GPT-2, by", "takes", "differs, in one state of the machine, by"], rows)


def planted(folder: Path) -> Iterator[list[object]]:
    for place, key in PLANTED.items():
        found = profile(folder, "planted.py", place)
        program = [sys.executable, PROGRAMS / "planted.py", folder / "out", place]
        first, (true_share,) = found[key][0], under_exec(folder, *program)
        name = first.get("name") or re.sub(r"\s+", " ", first["source"])
        share = first.get("share") or first["time_ns"] / found["step_ns"]
        yield [place, f"`{name}`", f"{share:.1%}", f"{true_share:.1%}"]


def growth(folder: Path) -> Iterator[list[object]]:
    for steps in 50_000, 500_000:
        output = folder / "profile.json"
        script = PROGRAMS.parents[2] / "examples" / "simulation.py"
        done = command("profile", script, "--step", "step", "-o", output, "--", steps)
        yield [f"{steps:,}", f"{done.megabytes:.0f} MB", f"{output.stat().st_size / 1e3:.1f} kB"]


def figures() -> str:
    subprocess.run(["py-spy", "--version"], check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables = [
            gpt2(folder),
            table(
                ["a cost planted in a", "first in its table", "share", "under `exec`"],
                planted(folder),
            ),
            table(["steps of `simulation.py`", "peak memory", "the profile"], growth(folder)),
        ]
    return measured("profile", "\n\n".join(tables))


FIGURES = {"profile": figures}
