"""When the host driver and the host runtime refuse a program's calls, and what they log."""

import json
import os
import subprocess
import sys

import pytest

from cuda_overhead.support.findings import LOG, Findings
from cuda_overhead.support.installation import built_file

NOT_INITIALIZED, NO_DEVICE = 3, 100
# `cu` is the driver and `rt` the runtime. A program prints what it leaves in `found`.
LOAD = """
import json, os, sys
from ctypes import *
cu, rt = (CDLL(path, RTLD_GLOBAL) for path in sys.argv[1:])

def made(function, *arguments):
    assert function(byref(handle := c_void_p()), *arguments) == 0
    return handle

def captured(work):
    assert rt.cudaStreamBeginCapture(stream, 0) == 0
    work()
    assert rt.cudaStreamEndCapture(stream, byref(graph := c_void_p())) == 0
    return graph

def replay(graph):
    return rt.cudaGraphLaunch(made(rt.cudaGraphInstantiate, graph, c_uint64()), stream)

number = c_int(7)
"""
START = """
stream, other = (made(rt.cudaStreamCreateWithFlags, 1) for _ in range(2))
event = made(rt.cudaEventCreate)
"""


@pytest.fixture
def program(tmp_path):
    """Run code on a build. Return what it found, and the driver's log."""

    def run(code, build="program", **variables):
        (log := tmp_path / "log").write_text("")
        driver = built_file("host_driver", build, "libcuda.so.1")
        runtime = built_file("host_runtime", "libcudart.so.13")
        done = subprocess.run(
            [sys.executable, "-c", f"{LOAD}{code}\nprint(json.dumps(found))", driver, runtime],
            capture_output=True,
            text=True,
            env=os.environ | {LOG: str(log)} | variables,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout), log.read_text()

    return run


COUNT = "found = [rt.cudaGetDeviceCount(byref(number)), number.value, cu.cuInit(0)]"


@pytest.mark.parametrize("devices", ["", " ", "-1", "-1,0", "NoDevFiles", "none", ",0"])
def test_a_list_that_names_no_gpu_hides_the_device(program, devices):
    found, log = program(COUNT, CUDA_VISIBLE_DEVICES=devices)
    assert (found, log) == ([NO_DEVICE, 0, NO_DEVICE], "hidden\t\t\n")


@pytest.mark.parametrize("devices", ["0", "1", "2,3", " 1", "0,-1", "GPU-8932f937", "MIG-1f"])
def test_a_list_that_names_a_gpu_shows_the_device(program, devices):
    found, log = program(COUNT, CUDA_VISIBLE_DEVICES=devices)
    assert found == [0, 1, 0] and "hidden" not in log and Findings(log).processes() == 1


@pytest.mark.parametrize("build", ["program", "checking", "tracing"])
def test_the_first_initialization_reads_the_list(program, build):
    code = """
early = rt.cudaRuntimeGetVersion(byref(number)), rt.cudaGetLastError()
os.environ["CUDA_VISIBLE_DEVICES"] = ""
found = [*early, cu.cuInit(0)]
os.environ["CUDA_VISIBLE_DEVICES"] = "0"
found += [cu.cuInit(0), rt.cudaSetDevice(0), rt.cudaGetDevice(byref(number)), rt.cudaFree(None)]
found += [rt.cudaGetLastError(), rt.cudaDriverGetVersion(byref(number))]
found += [cu.cuDeviceGetCount(byref(number)), rt.cublasCreate_v2(byref(c_void_p()))]
"""
    assert program(code, build)[0] == [0, 0, *[NO_DEVICE] * 6, 0, NOT_INITIALIZED, 1]


def test_a_list_that_is_set_after_initialization_hides_nothing(program):
    code = 'cu.cuInit(0); os.environ["CUDA_VISIBLE_DEVICES"] = ""; ' + COUNT
    assert program(code)[0] == [0, 1, 0]


def test_a_worker_keeps_its_device(python):
    code = """
from cuda_overhead.protocol import Setup
from cuda_overhead.worker.session import Session
print(Session(Setup("checking")).device.attribute("WARP_SIZE"))
"""
    assert python(code, CUDA_VISIBLE_DEVICES="") == 32


@pytest.mark.parametrize(
    ("ending", "launches"),
    [
        ("", False),
        ("launch()", True),
        ("replay(graph)", True),
        ("replay(parent)", True),
        ("replay(captured(lambda: None))", False),
    ],
)
def test_a_kernel_launch_is_logged_however_it_is_made(program, ending, launches):
    code = """
module = made(cu.cuModuleLoadData, b".version 8.0 .target sm_75 .entry k() { ret; }")
kernel = made(cu.cuModuleGetFunction, module, b"k")
launch = lambda: cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, None, None)
graph, parent, found = captured(launch), made(cu.cuGraphCreate, 0), None
made(cu.cuGraphAddChildGraphNode, parent, None, c_size_t(), graph)
"""
    assert ("launch\t" in program(START + code + ending)[1]) == launches
