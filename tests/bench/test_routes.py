"""`run --via`."""

from collections import Counter

from cuda_overhead.bench.model import CORE_CALLS


def test_every_route_runs_and_says_what_it_does(smoke):
    done = smoke("--via", "all")
    assert done.status == 0, done.err
    timed = Counter(row["via"] for row in done.json["cases"] if row["python_ns"])
    assert timed == {
        "bindings": 46,
        "v2": 46,
        "cuda.core": 18,
        "ctypes": 7,
        "pybind11": 7,
        "capi": 7,
    }
    assert timed.total() == len(done.json["cases"])
    assert done.json["routes"]["capi"] == "holds the GIL and returns the status unchecked"
    assert done.json["routes"]["v2"] == "releases the GIL and raises on an error"
    assert "no driver call in ctx_device.device_get," in done.json["routes"]["cuda.core"]


def test_v2_makes_the_twins_calls_in_every_core_case(cli):
    rows = cli("verify", "--via", "v2", "-b", "core", "--format", "json").rows
    assert {name: row["verdict"] for name, row in rows.items()} == {
        f"{name}[v2]": "not-compared" if name.startswith(("enum", "nvrtc")) else "passed"
        for name in CORE_CALLS
    }


def test_cuda_core_makes_the_calls_that_its_cases_are_named_for(cli):
    done = cli("verify", "--via", "cuda.core", "--format", "json")
    assert done.status == 0
    for name, call in [
        ("memory.mem_alloc_free", "cuMemAlloc,"),
        ("memory.mem_alloc_async_free_async", "cuMemFreeAsync"),
        ("event.event_query", "cuEventQuery"),
        ("stream.stream_create_destroy", "cuStreamDestroy"),
    ]:
        assert call in done.rows[f"{name}[cuda.core]"]["reason"]


def test_an_error_that_v2_raises_fails_its_case(cli, disguised_driver):
    fault = {"CUDA_OVERHEAD_HOST_FAULT": "cuEventQuery:always", "LD_LIBRARY_PATH": disguised_driver}
    done = cli(
        "run", "--debug-single-value", "--via=v2", "-b=event_query", "--side=python", **fault
    )
    assert (done.status, "LaunchFailedError" in done.out) == (3, True)


def test_hand_written_routes_make_the_twins_calls(cli):
    done = cli(
        "verify", "--via", "ctypes", "--via", "pybind11", "--via", "capi", "--format", "json"
    )
    assert [row["verdict"] for row in done.json["cases"]] == ["passed"] * 21


def test_a_route_that_lacks_a_case_gives_its_reason(smoke):
    done = smoke("--via", "capi", "--via", "bindings", "-b", "device_get")
    assert [(row["via"], row["verdict"]) for row in done.json["cases"]] == [
        ("bindings", "inconclusive"),
        ("capi", "skipped"),
    ]
    assert "no capi form" in done.json["cases"][1]["reason"]
