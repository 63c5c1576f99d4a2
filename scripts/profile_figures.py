"""How right `profile` is, and what it costs.

    python scripts/profile_figures.py [REPEATS]

It prints JSON. A shared machine changes its speed from one second to the next, so each figure is
the median over pairs of runs that follow each other.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

EXAMPLES = Path(__file__).parents[1] / "examples"
TOOL = [sys.executable, "-m", "cuda_overhead"]
SHARES = (0.5, 0.3, 0.2)
# The lines spin in C, for a count that is set so that the step has its length.
PLANTED = """
import sys, time
from collections import deque
from itertools import repeat
from cuda.bindings import driver
driver.cuInit(0)
def step():
    deque(repeat(0, first), 0)
    deque(repeat(0, second), 0)
    deque(repeat(0, third), 0)
    driver.cuCtxGetCurrent()
def cost(count, loops):
    began = time.perf_counter_ns()
    for _ in repeat(0, loops):
        deque(repeat(0, count), 0)
    return (time.perf_counter_ns() - began) / loops
first, second, third, steps = map(int, sys.argv[1:])
step()
began = time.perf_counter_ns()
for _ in range(steps):
    step()
print(f"{(time.perf_counter_ns() - began) / steps:.0f} ns a step")
print("lines", *(min(cost(n, steps // 50) for _ in range(10)) for n in (first, second, third)))
"""
MANY = """
import resource, sys, time
from cuda.bindings import driver
driver.cuInit(0)
driver.cuCtxCreate(None, 0, 0)
stream = driver.cuStreamCreate(1)[1]
began = time.perf_counter_ns()
for _ in range(int(sys.argv[1])):
    driver.cuStreamQuery(stream)
print(time.perf_counter_ns() - began, "ns a step")
print("kB", resource.getrusage(0).ru_maxrss)
"""
LOGGING = """
import sys, time
from collections import deque
from itertools import repeat
from cuda.bindings import driver
driver.cuInit(0); driver.cuCtxCreate(None, 0, 0)
def step():
    deque(repeat(0, 100_000), 0)
    open(sys.argv[1], "a").close()
    driver.cuCtxSynchronize()
began = time.perf_counter_ns()
for _ in range(3000):
    step()
print(f"{(time.perf_counter_ns() - began) / 3000:.0f} ns a step")
"""
PACKED = """
import ctypes
values = [{}]
addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
packed = ctypes.addressof(addresses)
"""
# For each example: the remedies, the set-up that they add, and the step with them applied.
CHANGES = {
    "simulation.py": (
        {"pre-pack", "hoist a lookup", "keep the handle"},
        PACKED.format("*(kind(value) for kind, value in zip(TYPES, (u, v, 0.25, SIZE)))")
        + "done = check(driver.cuEventCreate(0))\n"
        + 'relax = check(driver.cuModuleGetFunction(module, b"relax"))',
        """
    for _ in range(SWEEPS):
        check(driver.cuLaunchKernel(relax, 16, 1, 1, 256, 1, 1, 0, stream, packed, 0))
    check(driver.cuEventRecord(done, stream))""",
    ),
    "packing.py": (
        {"pre-pack"},
        PACKED.format("ctypes.c_void_p(int(buffer)), ctypes.c_float(0.5), ctypes.c_uint(1024)"),
        "\n    driver.cuLaunchKernel(scale, 4, 1, 1, 256, 1, 1, 0, stream, packed, 0)",
    ),
    "pipeline.py": (
        {"use a graph"},
        """builder = stream.create_graph_builder().begin_building()
for number in range(20):
    launch(builder, config, stage, buffer, number)
graph = builder.end_building().complete()""",
        "\n    graph.launch(stream)",
    ),
}


def bare(script: Path, *arguments: object, flags: Sequence[str] = ()) -> str:
    command = [*TOOL, "exec", *flags, "--", sys.executable, script, *arguments]
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def profiled(folder: Path, script: Path, *arguments: object, step: bool = True) -> tuple[Any, str]:
    flags = ["--format", "json", "-o", folder / "profile.json", *(["--step", "step"] * step)]
    command = list(map(str, [*TOOL, "profile", script, *flags, "--", *arguments]))
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return json.loads(done.stdout), done.stderr


def own_time(output: str) -> float:
    return float(re.findall(r"(\d+) ns a step", output)[0])


def planted(folder: Path, repeats: int) -> Iterator[tuple[str, object]]:
    (script := folder / "planted.py").write_text(PLANTED)
    each_ns = own_time(bare(script, 10_000, 0, 0, 5000)) / 10_000
    for name, step_ns, steps in ("5 µs", 4000, 100_000), ("5 ms", 5e6, 150):
        arguments = [*(int(step_ns * share / each_ns) for share in SHARES), steps]
        pairs = [
            (bare(script, *arguments), profiled(folder, script, *arguments)[0])
            for _ in range(repeats)
        ]

        costs = [min(float(o.split()[-3:][i]) for o, _ in pairs) for i in range(3)]
        errors = []
        for _, profile in pairs:
            times = {line["line"]: line["time_ns"] for line in profile["lines"]}
            seen = [times[number] for number in (8, 9, 10)]
            errors.append(
                max(abs(a / sum(seen) - b / sum(costs)) for a, b in zip(seen, costs, strict=True))
            )
        step_error = median(profile["step_ns"] / own_time(output) - 1 for output, profile in pairs)
        yield (
            name,
            {
                "own_ns": median(own_time(output) for output, _ in pairs),
                "step_error": step_error,
                "worst_share_error": max(errors),
            },
        )


def savings(folder: Path, repeats: int) -> Iterator[tuple[str, object]]:
    for name, (remedies, setup, body) in CHANGES.items():
        before, after = EXAMPLES / name, folder / name
        changed = f"{setup}\ndef step():{body}\n\n\n"
        after.write_text(
            re.sub(r"def step.*?\n\n\n", changed, before.read_text(), count=1, flags=re.S)
        )
        runs = []
        for _ in range(repeats):
            new, old = own_time(bare(after)), own_time(bare(before))
            profile = profiled(folder, before)[0]
            promised = sum(n["saving_ns"] for n in profile["lines"] if n["remedy"] in remedies)
            runs.append((old, profile["step_ns"] / old - 1, old - new, promised / (old - new) - 1))
        keys = "own_ns", "step_error", "saved_ns", "saving_error"
        yield name, dict(zip(keys, map(median, zip(*runs, strict=True)), strict=True))


def many_calls(folder: Path, repeats: int) -> dict[str, float]:
    (script := folder / "many.py").write_text(MANY)
    runs = [
        (bare(script, 10**7), profiled(folder, script, 10**7, step=False)[1])
        for _ in range(min(3, repeats))
    ]
    few = profiled(folder, script, 10**5, step=False)[1]
    alone, inside = (min(own_time(run[index]) for run in runs) for index in (0, 1))
    small, large = (int(re.findall(r"kB (\d+)", output)[0]) for output in (few, runs[0][1]))
    return {"bare_s": alone / 1e9, "ratio": inside / alone, "growth_kb": large - small}


def guard(folder: Path, repeats: int) -> dict[str, float]:
    """A step that opens a log: what the guard on files adds, and how much `profile` leaves in."""
    (script := folder / "logging_step.py").write_text(LOGGING)
    log, runs = folder / "log.txt", []
    for _ in range(repeats):
        free = own_time(bare(script, log, flags=["--allow-writes"]))
        guarded, profile = own_time(bare(script, log)), profiled(folder, script, log)[0]
        runs.append((free, guarded - free, profile["step_ns"] / free - 1))
    keys = "own_ns", "added_ns", "step_error"
    return dict(zip(keys, map(median, zip(*runs, strict=True)), strict=True))


def main(repeats: int = 11) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        figures = {**dict(planted(folder, repeats)), **dict(savings(folder, repeats))}
        figures["a step that opens a log"] = guard(folder, repeats)
        print(
            json.dumps(
                figures | {"10 million calls": many_calls(folder, repeats)},
                indent=1,
                ensure_ascii=False,
            )
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
