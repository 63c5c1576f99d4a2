"""Set each framework's figure in `run` beside `timeit` on the same call, under `exec`.

    pixi run -e frameworks python scripts/framework_figures.py results/frameworks

The folder holds the results of `pixi run frameworks`. It prints a table, in nanoseconds.
"""

import json
import subprocess
import sys
from pathlib import Path

from cuda_overhead.report.inputs import read_inputs

# The set-up is the case's own. The statement that is timed is the body of its loop, as text.
PLAIN = """
import ast, contextlib, inspect, json, sys, timeit
from cuda.bindings import driver
from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.cases.catalogue import load_cases
from cuda_overhead.bench.cases.device import Device
driver.cuInit(0)
cases, device, timers = load_cases({}), Device(0, {}), {}
for form in cases:
    if str(form) in sys.argv[1:]:
        function = cases[form].written
        *setup, loop = ast.parse(inspect.getsource(function)).body[0].body
        names = {**function.__globals__, "bench": Bench(device, contextlib.ExitStack(), None)}
        exec(ast.unparse(setup), names)
        collecting = "import gc; gc.enable()"
        timers[str(form)] = timeit.Timer(ast.unparse(loop.body), collecting, globals=names)
times = {name: [] for name in timers}
for _ in range(300):
    for name, timer in timers.items():
        times[name].append(min(timer.repeat(2, 50)) * 1e9 / 50)
print(json.dumps({name: sorted(values)[15] for name, values in times.items()}), flush=True)
import os; os._exit(0)
"""


def main(folder: Path) -> None:
    rows = read_inputs([folder / "results-python.json"])[0][0].comparison.rows
    ours = {
        str(row.form): row.python_ns for row in rows if row.calls_made and row.via != "cuda.core"
    }
    command = [
        sys.executable,
        "-m",
        "cuda_overhead",
        "exec",
        "--",
        sys.executable,
        "-c",
        PLAIN,
        *ours,
    ]
    plain = json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]
    )
    for name, ns in ours.items():
        print(f"{name:48}{ns:9.0f}{plain[name]:9.0f}{ns / plain[name] - 1:+8.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
