"""The tables that come from the published results. Nothing is timed here."""

import csv
import json
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import median

from cuda_overhead.bench.model import BINDINGS, Row
from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.results.read import load
from cuda_overhead.support.units import format_ns, format_range
from figure_groups import table

FOLDER = Path(__file__).resolve().parents[2] / "results" / "reference" / "host"
SHOWN_FIRST = ("launch_512_args", "event_record", "launch_512_args_pre_packed")
REMEDIES = (
    ("pack the arguments once", "launch_16_args", "launch_16_args_pre_packed"),
    ("", "launch_512_args", "launch_512_args_pre_packed"),
    ("", "launch_8_numbers", "launch_8_pre_packed"),
    ("pass Python numbers, not NumPy scalars", "launch_4_numpy", "launch_4_numbers"),
    ("launch a graph", "no_graph_8_kernels", "graph_launch_8_kernels"),
    ("keep handle objects, not ints", "event_record_int_handles", "event_record"),
    ("", "launch_int_handles", "launch_empty_kernel"),
    ("do not wrap a handle on each call", "wrap_pointers_and_copy", "memcpy_dtod"),
    ("move lookups out of the loop", "launch_after_lookup", "launch_empty_kernel"),
    ("fill a struct once", "launch_ex_building_config", "launch_ex"),
    ("", "memcpy_2d_building_struct", "memcpy_2d_async"),
    (
        "ask for a pointer's attributes through ctypes, into buffers made once",
        "pointer_get_attributes",
        "pointer_get_attributes_prebuilt",
    ),
    ("pass a buffer's address, not the array", "memcpy_htod", "memcpy_htod_address"),
)
ROUTES = (BINDINGS, "v2", "cuda.core", "ctypes", "pybind11", "capi")
LAUNCHES = {
    "launch_empty_kernel": "launch, no argument",
    "launch_small_kernel": "launch, 1 pointer",
    "launch_16_args": "launch, 16 pointers",
}
CALLS = {
    "ctx_get_current": "context query",
    "event_record": "event record",
    "stream_synchronize": "stream synchronize",
    "memcpy_dtod_async": "asynchronous copy",
    **LAUNCHES,
    "launch_16_args_pre_packed": "launch, 16 pointers packed once",
}
FRAMEWORKS = (
    BINDINGS, "tvm-ffi", "cuda-tile", "pycuda", "pycuda-prepared", "triton", "triton-compiled",
    "numba", "numba-specialized",
)  # fmt: skip
CHANGED = (
    "event_record", "stream_synchronize", "memcpy_htod", "device_get_attribute",
    "tensor_map_encode_tiled", "pointer_get_attributes", "launch_16_args", "launch_512_ints",
)  # fmt: skip


@cache
def rows_of(run: str) -> list[Row]:
    sides = [load(FOLDER / f"{run}-{side}.json.gz") for side in ("cpp", "python")]
    return list(compare(sides[0], sides[1], None).rows)


def find(run: str, name: str, route: str = BINDINGS) -> Row | None:
    found = (row for row in rows_of(run) if row.id.endswith(f".{name}") and row.via == route)
    return next(found, None)


def get(run: str, name: str, route: str = BINDINGS) -> Row:
    row = find(run, name, route)
    if row is None:
        raise SystemExit(f"The published {run} lack {name} by {route}. Run `pixi run reference`.")
    return row


def releases() -> list[dict[str, str]]:
    return list(csv.DictReader((FOLDER / "versions.csv").read_text("utf-8").splitlines()))


def headline() -> str:
    rows = []
    for name in SHOWN_FIRST:
        row = get("suite", name)
        times = map(format_ns, (row.cpp_ns, row.python_ns, row.overhead_ns))
        rows.append([f"`{row.id}`", *times, format_range(row.low_ns, row.high_ns), row.verdict])
    paired = [row for row in rows_of("suite") if row.baseline == "cpp"]
    verdicts = Counter(row.verdict for row in paired)
    typical = median(r.overhead_ns for r in paired if r.calls == 1 and r.overhead_ns is not None)
    facts = load(FOLDER / "suite-python.json.gz")
    return (
        f"{table(['case', 'C++', 'Python', 'overhead', 'interval', 'verdict'], rows)}\n\n"
        f"These rows are from the published results of {releases()[-1]['date']}, for cuda.bindings "
        f"{facts.text('cuda_bindings_version')} on the host driver and a shared "
        f"{facts.text('cpu_model_name')} machine. There, the median case of one call adds "
        f"{format_ns(typical)}. Of {len(paired)} cases with a C++ twin, {verdicts['within']} are "
        f"within the target, {verdicts['over']} are over it, and {verdicts['inconclusive']} are "
        "inconclusive."
    )


def misses() -> str:
    over = [row for row in rows_of("suite") if row.verdict == "over"]
    over.sort(key=lambda row: row.overhead_ns or 0, reverse=True)
    return table(["case", "overhead"], ([f"`{r.id}`", format_ns(r.overhead_ns)] for r in over))


def census() -> str:
    rows = []
    for module, file in (("driver", "census.json"), ("_v2.driver", "census-v2.json")):
        functions = json.loads((FOLDER / file).read_text("utf-8"))["functions"]
        times = [each["overhead_ns"] for each in functions if each["overhead_ns"] is not None]
        over = ", ".join(
            f"`{each['name']}` {format_ns(each['overhead_ns'])}"
            for each in functions
            if each["verdict"] == "over"
        )
        timed = f"{len(times)} of {len(functions)}"
        rows.append([f"`cuda.bindings.{module}`", timed, format_ns(median(times)), over])
    return table(["module", "functions timed", "median overhead", "over the target"], rows)


def history() -> str:
    ratios = {(row["case"].partition(".")[2], row["version"]): row["ratio"] for row in releases()}
    versions = sorted({version for _, version in ratios})
    rows = [
        [f"`{name}`", *(f"{float(ratios[name, version]):.2f}" for version in versions)]
        for name in CHANGED
    ]
    return table(["case", *(version.removeprefix("v") for version in versions)], rows)


def remedies() -> str:
    rows = []
    for remedy, *names in REMEDIES:
        cells = [remedy]
        for name in names:
            cells += [f"`{name}`", format_ns(get("suite", name).overhead_ns)]
        rows.append(cells)
    return table(["remedy", "slower case", "overhead", "faster case", "overhead"], rows)


def routes() -> str:
    rows = []
    for name, title in CALLS.items():
        found = [find("routes", name, route) for route in ROUTES]
        rows.append([title, *(format_ns(row.overhead_ns) if row else "" for row in found)])
    return table(["overhead of", *(f"`{route}`" for route in ROUTES)], rows)


def frameworks() -> str:
    launches = [
        [f"`{route}`", *(format_ns(get("frameworks", name, route).python_ns) for name in LAUNCHES)]
        for route in FRAMEWORKS
    ]
    torch = [
        [f"`{row.id}`", format_ns(row.python_ns)]
        for row in rows_of("frameworks")
        if row.id.startswith("torch.")
    ]
    return f"{table(['route', *LAUNCHES.values()], launches)}\n\n{table(['case', 'time'], torch)}"


FIGURES = {
    "headline": headline,
    "misses": misses,
    "census": census,
    "history": history,
    "remedies": remedies,
    "routes": routes,
    "frameworks": frameworks,
}
