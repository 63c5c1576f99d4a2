"""The driver tells each wait and copy, also one that passes for a GPU's."""

import os
import shutil

import pytest

from cuda_overhead.support.installation import built_file

START = """from cuda.bindings import driver as d
d.cuInit(0); d.cuCtxCreate(None, 0, 0); stream = d.cuStreamCreate(0)[1]; size = 1 << 20
one, other, pinned = d.cuMemAlloc(size)[1], d.cuMemAlloc(size)[1], d.cuMemAllocHost(size)[1]
pageable = bytearray(size); ptx = b".version 8.0 .target sm_75 .entry k() { ret; }"
kernel = d.cuModuleGetFunction(d.cuModuleLoadData(ptx)[1], b"k")[1]; event = d.cuEventCreate(0)[1]
def step():
"""
END = "\nfor _ in range(6): step()\n"
# Each statement's cause of a wait, and its copies.
STATEMENTS = {
    "d.cuStreamSynchronize(stream)": ("synchronize", 0),
    "d.cuEventRecord(event, stream), d.cuEventSynchronize(event)": ("synchronize", 0),
    "d.cuStreamQuery(stream)": (None, 0),
    "d.cuMemcpyDtoH(pinned, one, 8)": ("synchronous copy", 1),
    "d.cuMemcpyDtoHAsync(pinned, one, 8, stream)": (None, 1),
    "d.cuMemcpyDtoHAsync(pageable, one, 8, stream)": ("pageable copy", 1),
    "d.cuMemcpyDtoHAsync(pageable, one, 9, stream), d.cuStreamQuery(stream)": ("pageable copy", 1),
    "d.cuMemcpyHtoDAsync(one, pageable, 8, stream)": (None, 1),
    "d.cuMemcpyHtoDAsync(one, pageable, 1 << 20, stream)": ("pageable copy", 1),
    "d.cuMemcpyDtoD(one, other, 8)": (None, 1),
    "d.cuMemFree(d.cuMemAlloc(8)[1])": ("free", 0),
    "d.cuMemFreeAsync(d.cuMemAllocAsync(8, stream)[1], stream)": (None, 0),
}


def test_each_wait_has_its_line_and_cause(profile):
    body = "".join(f"    {statement}\n" for statement in STATEMENTS)
    status, found, errors = profile(START + body + END, "--step", "step")
    assert status == 0, errors
    causes = {wait["line"]: wait["cause"].partition(" (")[0] for wait in found["waits"]}
    copies = {line["line"]: line["copies"] for line in found["lines"]}
    got = [(causes.get(line), copies[line]) for line in range(7, 7 + len(STATEMENTS))]
    assert got == list(STATEMENTS.values())
    assert (found["waits_per_step"], found["copies_per_step"]) == (7, 7)


def test_compilation_in_a_step_stands_apart_and_is_counted(profile):
    body = """    from cuda.bindings import nvrtc
    program = nvrtc.nvrtcCreateProgram(b"__global__ void k() {}", b"k.cu", 0, [], [])[1]
    nvrtc.nvrtcCompileProgram(program, 0, [])
    d.cuCtxSynchronize()"""
    _, found, _ = profile(START + body + END, "--step", "step", "--warmup-steps", "2")
    counts = {each["in_loop"]: (each["line"], each["count"]) for each in found["compilations"]}
    assert (found["compiles"], counts) == (6, {False: (9, 2), True: (9, 4)})


@pytest.fixture
def gpu(tmp_path):
    """The variables under which the host driver, without its mark and its hooks, is NVIDIA's."""
    (folder := tmp_path / "driver").mkdir()
    library = shutil.copy(built_file("host_driver", "program", "libcuda.so.1"), folder)
    with open(library, "r+b") as file:  # noqa: PTH123
        data = file.read().replace(b"hostDriverBuild", b"hostDriverBuilx")
        file.seek(0)
        file.write(data.replace(b"hostDriverObserve", b"hostDriverObservx"))
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def test_a_gpus_driver_gives_the_same_steps_and_counts(profile, gpu):
    body = """    d.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
    d.cuMemcpyDtoHAsync(pinned, one, 8, stream)
    d.cuStreamSynchronize(stream)"""
    _, on_host, errors = profile(START + body + END, **gpu)
    assert "This machine has a GPU" in errors
    status, on_gpu, errors = profile(START + body + END, "--driver", "gpu", **gpu)
    assert (status, on_gpu["driver"], on_host["driver"]) == (0, "gpu", "host"), errors
    keys = "step", "launches_per_step", "waits_per_step", "copies_per_step", "waits"
    assert [on_gpu[key] for key in keys] == [on_host[key] for key in keys]
    assert on_gpu["launches_per_step"] == 1 and on_gpu["gpu_wait_ns"] > 0
    assert on_host["gpu_wait_ns"] is None


def test_with_no_gpu_that_driver_is_refused(profile):
    status, _, errors = profile(START + "    pass", "--driver", "gpu", CUDA_VISIBLE_DEVICES="")
    assert status == 3 and "--driver gpu needs a GPU" in errors
