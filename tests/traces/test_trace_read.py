"""`trace read`, on made-up exports and on real ones."""

import csv
import json
import sqlite3
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.traces.coverage import covered_within, fresh_time
from cuda_overhead.traces.nsys.export import read_export
from cuda_overhead.traces.projection import project
from fakes import series, write_pair
from nsys_files import Export, thread


@pytest.fixture
def read(cli):
    def run(export, *flags):
        done = cli("trace", "read", export.save(), "--format", "json", *flags)
        assert done.status == 0, done.err
        Path("trace.sqlite").unlink()
        return done.json, {"/".join(row["path"]): row for row in done.json["ranges"]}

    return run


def launches(kernel_ns):
    export = Export()
    export.range("loop", 0, 1000)
    for n in range(10):
        begins = 60 + n * max(100, kernel_ns)
        export.call("cuLaunchKernel", n * 100, n * 100 + 50, work=[(begins, begins + kernel_ns)])
    return export


def test_a_starved_gpu_is_told_from_a_busy_one(read):
    report, ranges = read(launches(10))
    assert (ranges["loop"]["gpu_ns"], ranges["loop"]["gpu_busy_ns"]) == (910, 100)
    assert ranges["loop"]["idle_share"] == pytest.approx(810 / 910)
    assert (ranges["loop"]["median_kernel_ns"], ranges["loop"]["waits_for_cpu"]) == (10, True)
    assert "It is launch-bound" in report["conclusion"]
    report, ranges = read(launches(500))
    assert (ranges["loop"]["idle_share"], ranges["loop"]["waits_for_cpu"]) == (0, False)
    assert "not launch-bound" in report["conclusion"]


def test_work_goes_by_process_thread_and_correlation(read):
    export = Export()
    export.range("a", 0, 100)
    export.range("b", 0, 100, on=thread(2))
    export.call("cuLaunchKernel", 10, 20, work=[(200, 300)])
    export.call("cuMemcpy", 30, 40, work=[(250, 400)], device=1, table="MEMCPY")
    export.call("cuLaunchKernel", 10, 20, on=thread(1, 2), work=[(500, 900)])
    export.call("cuLaunchKernel", 90, 110, work=[(500, 900)])  # it ends outside the range
    export.call("cuGraphLaunch", 10, 20, on=thread(2), work=[(30, 37)], table="GRAPH_TRACE")
    report, ranges = read(export)
    assert [(row["gpu_ns"], row["gpu_busy_ns"], row["api_ns"]) for row in ranges.values()] == [
        (200, 200, 20),
        (7, 7, 10),
    ]
    assert (report["processes"], len(report["devices"])) == (2, 2)


def test_domains_nesting_and_unclosed_ranges(read):
    export = Export()
    export.range("lib", 0, None, domain=1, kind=75)
    export.range("outer", 0, None)
    export.range("step", 10, 20, domain=1)
    export.range("step", 30, 60, domain=1)
    export.range("overlapping", 50, 90, kind=60)
    report, ranges = read(export)
    assert {
        name: (r["count"], r["cpu_ns"], r["unclosed"], r["gpu_ns"]) for name, r in ranges.items()
    } == {
        "outer": (1, 90, 1, None),
        "outer/lib:step": (2, 40, 0, None),
        "outer/overlapping": (1, 40, 0, None),
    }
    assert ranges["outer/lib:step"]["cpu_std_ns"] == pytest.approx(200**0.5)
    assert report["conclusion"] == "The trace holds no GPU work."


@pytest.mark.parametrize(("size", "items"), [(8, 16), (None, 2)])
def test_warm_up_batches_are_left_out(read, size, items):
    export = Export()
    export.range("epoch", 0, 1200)
    for start, end in ((0, 1000), (1000, 1100), (1100, 1200)):
        export.range("batch", start, end, size=size)
        export.call("cuLaunchKernel", start + 1, start + 5, work=[(start + 10, end - 10)])
    report, ranges = read(export, "--warmup-batches", "1")
    assert (ranges["epoch"]["cpu_ns"], ranges["epoch/batch"]["count"], report["items"]) == (
        200,
        2,
        items,
    )
    assert ranges["epoch/batch"]["gpu_per_item_ns"] == 160 / items
    assert report["items_per_second"] == pytest.approx(items / 200e-9)
    assert (report["calls"][0]["count"], report["kernels"][0]["count"]) == (2, 2)


def test_throughput_starts_when_the_gpu_has_finished_the_warm_up(read):
    export = Export()
    for n in range(10):
        export.range("batch", 10 * n, 10 * n + 9, size=1)
        export.call(
            "cuLaunchKernel", 10 * n, 10 * n + 5, work=[(10**8 * n + 9, 10**8 * (n + 1) + 9)]
        )
    assert read(export, "--warmup-batches", "5")[0]["items_per_second"] == pytest.approx(10)


def test_items_count_once_however_ranges_nest_and_processes_follow(read):
    export = Export()
    for process, start in ((1, 0), (2, 1000)):
        export.range("batch", start, start + 1000, on=thread(process), size=10)
        for n in range(4):
            export.range("part", start + 250 * n, start + 250 * (n + 1), on=thread(process), size=2)
    report, ranges = read(export)
    assert (report["items"], report["items_per_second"]) == (20, pytest.approx(1e7))
    assert [row["cpu_per_item_ns"] for row in ranges.values()] == [100, 100]


def test_long_kernels_with_gaps_are_not_called_launch_bound(read):
    export = Export()
    for start in (0, 10**9):
        export.call("cuLaunchKernel", start, start + 5, work=[(start + 9, start + 10**7)])
    (device,) = read(export)[0]["devices"]
    assert (device["waits_for_cpu"], device["launch_bound"]) == (True, False)


def test_the_binding_cost_of_a_program(read, tmp_path):
    cases = {
        "launch.cheap": (200, "cuLaunchKernel"),
        "launch.costly": (5000, "cuLaunchKernel"),
        "memory.copy": (300, "cuMemcpyHtoD"),
    }
    python = {name: series(10 + ns, functions=call) for name, (ns, call) in cases.items()}
    _, file = write_pair(tmp_path, dict.fromkeys(cases, 10), python)
    census = {"schema": 1, "functions": [{"name": "cuEventQuery", "overhead_ns": 70}]}
    Path("census.json").write_text(json.dumps(census))
    export = launches(10)
    for start, name in enumerate(
        ["cuMemcpyHtoD_v2_ptds", "cuMemcpyHtoD_v2", "cuEventQuery", "cuOdd"]
    ):
        export.call(name, 2000 + start * 10, 2005 + start * 10)
    export.call("cudaMemcpy_v3020", 3000, 3100, kind=0)
    export.call("cuMemcpyHtoD_v2", 3010, 3090)  # the runtime's own
    export.call("cudaMemcpy", 3000, 3100, kind=67)

    def costs(*flags):
        found = read(export, "--costs", file, "--costs", "census.json", *flags)[0]["binding_cost"]
        assert "PyTorch" in found["note"]
        return {
            c["name"]: c["low_ns"] and (round(c["low_ns"]), round(c["high_ns"]))
            for c in found["calls"]
        }

    assert costs() == {
        "cuLaunchKernel": (2000, 50000),
        "cuMemcpyHtoD": (600, 600),
        "cuEventQuery": (70, 70),
        "cuOdd": None,
    }
    assert costs("--launch-case", "costly")["cuLaunchKernel"] == (50000, 50000)


def test_bad_files_get_their_cause_and_good_ones_stay_untouched(cli):
    data = Path(launches(10).save("odd #1?.sqlite")).read_bytes()
    assert cli("trace", "read", "odd #1?.sqlite").status == 0
    assert [path.read_bytes() for path in Path().iterdir()] == [data]
    sqlite3.connect("other").executescript("CREATE TABLE t (a)").connection.close()
    for content, cause in (
        (data[:5000], "cut short"),
        (b"", "empty"),
        (b"a,b\n", "neither"),
        (b"NVR\0", "Nsight Compute"),
        (Path("other").read_bytes(), "not an export"),
        (data[:100] + b"\xff" * (len(data) - 100), "damaged"),
    ):
        Path("bad").write_bytes(content)
        done = cli("trace", "read", "bad")
        assert (done.status, cause in done.err) == (2, True), done.err


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-20, 50), st.integers(0, 20)), min_size=1))
def test_the_union_equals_a_count_of_covered_moments(spans):
    groups, start, length = np.array(sorted(spans)).T
    covered = {
        (group, time) for group, first, count in spans for time in range(first, first + count)
    }
    assert fresh_time(start, start + length, groups).sum() == len(covered)
    moments, since = {time for _, time in covered}, np.arange(-25, 75, 7)
    assert covered_within(start, start + length, since, since + 12).tolist() == [
        len(moments & set(range(first, first + 12))) for first in since
    ]


@pytest.mark.parametrize("name", ["power_iteration", "saxpy_mpi"])
def test_real_traces_equal_nsys_stats(cli, profiles, name):
    def expected(report):
        text = (profiles / "nsys" / f"{name}.{report}.csv").read_text()
        return list(csv.DictReader(text.strip().splitlines()))

    def totals(rows, count):
        # Of a call and its repeat of class 67, the call is the shorter and comes last.
        return {
            r["Name"]: (int(r[count]), int(r["Total Time (ns)"]), float(r["Med (ns)"]))
            for r in rows
        }

    file = profiles / "nsys" / f"{name}.sqlite"
    report = cli("trace", "read", file, "--format", "json").json
    for key, table, count in (
        ("calls", "cuda_api_sum", "Num Calls"),
        ("kernels", "cuda_gpu_kern_sum", "Instances"),
    ):
        ours = {
            row["name"]: (row["count"], row["total_ns"], row["median_ns"]) for row in report[key]
        }
        assert ours == totals(expected(table), count)

    found = project(read_export(file))
    ours = zip(
        found.path, found.ranges.start, found.ranges.end, found.gpu_end, found.gpu_ns, strict=True
    )
    columns = (
        "Orig Start (ns)",
        "Orig Duration (ns)",
        "Projected Start (ns)",
        "Projected Duration (ns)",
        "Lvl",
    )
    assert Counter(
        (found.paths[path][-1], start, end - start, gpu_end - gpu, gpu, len(found.paths[path]) - 1)
        for path, start, end, gpu_end, gpu in ours
        if gpu
    ) == Counter(
        (row["Name"].removeprefix(":"), *(int(row[column]) for column in columns))
        for row in expected("nvtx_gpu_proj_trace")
    )
    if name == "power_iteration":
        (loop,) = (row for row in report["ranges"] if row["path"] == ["Loop"])
        assert (loop["cpu_ns"], loop["gpu_ns"]) == (1_787_801_754, 1_773_703_924)
