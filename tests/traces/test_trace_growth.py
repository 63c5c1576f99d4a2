"""`trace read` on ranges that are never closed, or that nest deeply."""

import statistics
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda_overhead.traces.nesting import DEEPEST
from cuda_overhead.traces.nsys.export import read_export
from cuda_overhead.traces.slices import Slices, maxima, medians, unions
from cuda_overhead.traces.summary import summarise
from nsys_files import Export, thread


@pytest.fixture
def read(cli):
    def run(export, *flags):
        done = cli("trace", "read", export.save(), "--format", "json", *flags)
        assert done.status == 0, done.err
        return done.json, {"/".join(row["path"]): row for row in done.json["ranges"]}

    return run


def loop(count, name="step", end=lambda n: None, threads=1):
    """Each range begins 100 ns after the last, and launches a kernel of 30 ns."""
    export = Export()
    for n in range(count):
        on = thread(1, 1 + n % threads)
        export.range(name.format(n, chr(0x4E00 + n)), 100 * n, end(n), on=on)
        export.call(
            "cuLaunchKernel", 100 * n + 10, 100 * n + 20, on, work=[(100 * n + 70, 100 * n + 100)]
        )
    return export


@pytest.mark.parametrize(("name", "row"), [("step", "step"), ("step {}", "step #")])
@pytest.mark.parametrize(("threads", "cpu_ns"), [(1, 20_000), (2, 39_900)])
def test_a_missing_pop_gives_one_row_of_whole_steps(read, name, row, threads, cpu_ns):
    _, ranges = read(loop(200, name, threads=threads))
    keys = "count", "unclosed", "cpu_ns", "api_ns", "gpu_busy_ns", "median_kernel_ns"
    assert list(ranges) == [row]
    assert [ranges[row][key] for key in keys] == [200, 200, cpu_ns, 2000, 6000, 30]


def test_unclosed_steps_are_batches(read):
    report, _ = read(loop(200), "--warmup-batches", "50")
    assert (report["batches"], report["items_per_second"]) == (150, pytest.approx(1e7))


def test_ranges_in_and_around_a_leaking_loop_keep_their_places(read):
    export = Export()
    export.range("main", 0, None)
    for n in range(1, 5):
        export.range("step", 100 * n, 100 * n + 90 if n == 3 else None)  # one path has its pop
        export.range("load", 100 * n + 10, 100 * n + 20)
        export.range("forward", 100 * n + 50, 100 * n + 80 if n == 3 else None)
    export.call("cuCtxSynchronize", 490, 500)
    assert {name: (r["count"], r["cpu_ns"]) for name, r in read(export)[1].items()} == {
        "main": (1, 500),
        "main/step": (4, 390),
        "main/step/load": (4, 40),
        "main/step/forward": (4, 180),
    }


def test_ranges_that_lie_too_deep_share_a_row(read, cli):
    count, deep = DEEPEST + 3, "step/… step"
    _, ranges = read(loop(count, end=lambda n: 10**6 - n))
    assert len(ranges) == DEEPEST + 1
    assert (ranges["step"]["count"], ranges["step"]["gpu_busy_ns"]) == (1, 30 * count)
    assert (ranges[deep]["count"], ranges[deep]["gpu_busy_ns"]) == (3, 30 * (3 + 2 + 1))
    assert f"over {DEEPEST} deep" in cli("trace", "read", "trace.sqlite").out


@pytest.mark.parametrize(
    "shape",
    [{}, {"name": "step {}"}, {"name": "{1}"}, {"end": lambda n: 10**6 - n}],
    ids=["unclosed", "numbered", "unlike", "closed"],
)
@pytest.mark.parametrize("command", [("trace", "read", "--format", "json"), ("report",)])
def test_memory_grows_no_faster_than_the_trace(cli, shape, command):
    def peak(count):
        file = loop(count, **shape).save(f"{count}.sqlite")
        tracemalloc.start()
        try:
            assert cli(*command, file).status == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # the imports
    assert peak(1200) < 5 * peak(300)


def test_a_report_gives_numbered_steps_one_row(cli):
    assert cli("report", loop(20, "step {}").save(), "-o", "page.html").status == 0
    page = Path("page.html").read_text()
    assert "step #" in page and "step 17" not in page


def covered(spans):
    return len({moment for start, length in spans for moment in range(start, start + length)})


SPANS = st.lists(st.tuples(st.integers(-20, 60), st.integers(0, 25)), max_size=25)


@settings(max_examples=200)
@given(SPANS, st.data())
def test_figures_of_slices_equal_those_of_each_slice_alone(spans, data):
    place = st.integers(0, len(spans))
    cuts = data.draw(st.lists(st.tuples(place, place).map(sorted), min_size=1, max_size=8))
    start, length = np.array(spans, np.int64).reshape(-1, 2).T
    slices, parts = Slices(*np.array(cuts).T), [spans[first:last] for first, last in cuts]
    assert maxima(start, slices).tolist() == [max(part, default=[0])[0] for part in parts]
    assert unions(start, start + length, 0 * start, slices).tolist() == list(map(covered, parts))
    groups = [[length for part in parts[group::3] for _, length in part] for group in range(3)]
    np.testing.assert_equal(
        medians(length, slices, np.arange(len(cuts)) % 3, 3),
        [statistics.median(group) if group else np.nan for group in groups],
    )


def test_each_trace_keeps_its_own_kernels(tmp_path):
    traces = []
    for name, length in (("a", 7), ("b", 9)):
        export = Export()
        export.range(name, 0, 100)
        export.call("cuMemcpy", 1, 2, work=[(3, 4)], table="MEMCPY")
        export.call("cuLaunchKernel", 10, 20, work=[(30, 30 + length)])
        traces.append(read_export(export.save(tmp_path / name)))
    assert [row.median_kernel_ns for row in summarise(traces).ranges] == [7, 9]
