"""How right `explain` is, and how long it takes.

python scripts/explain_figures.py
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

HELPER_IN_C = """
#include <Python.h>
static PyObject* work(PyObject* self, PyObject* count) {
  for (volatile long left = PyLong_AsLong(count); left > 0; --left);
  Py_RETURN_NONE;
}
static PyMethodDef functions[] = {{"work", work, METH_O}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "slow", 0, 0, functions};
PyMODINIT_FUNC PyInit_slow(void) { return PyModule_Create(&module); }
"""
CASES = """
from cuda.bindings import driver
from cuda_overhead import case
from slow import work

def helper(count):
    for _ in range(count):
        pass

def loop(bench, in_python, in_c):
    event, stream = bench.event(), bench.stream()
    for _ in bench.loop():
        helper(in_python)
        work(in_c)
        driver.cuEventRecord(event, stream)

@case
def plain(bench): loop(bench, 0, 0)
@case
def in_python(bench): loop(bench, 30, 0)
@case
def in_c(bench): loop(bench, 0, 300)
"""


def tool(folder: str, *words: str) -> tuple[dict[str, Any], float]:
    began, command = time.monotonic(), [sys.executable, "-m", "cuda_overhead", *words]
    done = subprocess.run(
        [*command, "-q", "--format", "json"], cwd=folder, check=True, capture_output=True
    )
    return {row["id"]: row for row in json.loads(done.stdout)["cases"]}, time.monotonic() - began


def counted(folder: str, *selection: str) -> dict[str, float]:
    rows, _ = tool(
        folder, "diff", sys.executable, sys.executable, "--metric", "instructions", *selection
    )
    return {name: row["head"] for name, row in rows.items()}


def planted(folder: str) -> dict[str, Any]:
    Path(folder, "own.py").write_text(CASES)
    build = ["cc", "-O2", "-s", "-shared", "-fPIC", "-x", "c", "-", "-o", "slow.so"]
    build.append(f"-I{sysconfig.get_path('include')}")
    subprocess.run(build, input=HELPER_IN_C, text=True, cwd=folder, check=True)
    rows, totals = (
        tool(folder, "explain", "--cases", "own.py")[0],
        counted(folder, "--cases", "own.py"),
    )
    before, found = {p["name"]: p["instructions"] for p in rows["own.plain"]["parts"]}, {}
    for name in ("own.in_python", "own.in_c"):
        changes = {
            p["name"]: p["instructions"] - before.get(p["name"], 0) for p in rows[name]["parts"]
        }
        largest = max(changes, key=lambda part: changes[part])
        found[name] = largest, changes[largest] / (totals[name] - totals["own.plain"]) - 1
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _, one = tool(folder, "explain", "-b", "event_record")
        rows, every = tool(folder, "explain", "-b", "core")
        totals = counted(folder, "-b", "core")
        errors, unnamed = {}, {}
        for name, row in rows.items():
            parts = {part["name"]: part["instructions"] for part in row["parts"]}
            # A diff takes off the twin, and with it the driver. It does not for NVRTC.
            own = sum(parts.values()) - (0 if "nvrtc" in name else parts.get("the driver", 0))
            errors[name] = round(own / totals[name] - 1, 4)
            unnamed[name] = round(parts.get("other calls into CPython", 0) / row["instructions"], 4)
        figures = {
            "seconds": {"one case": one, "core": every},
            "within 2%": f"{sum(abs(e) <= 0.02 for e in errors.values())} of {len(errors)}",
            "largest differences": sorted(errors.items(), key=lambda item: -abs(item[1]))[:8],
            "most unnamed": sorted(unnamed.items(), key=lambda item: -item[1])[:3],
            "planted": planted(folder),
        }
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
