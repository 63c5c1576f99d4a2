"""The rules of the checking build, and its symbol lookup."""

import json
import re
import sys
from pathlib import Path

import pytest

from cuda_overhead.support.installation import built_file

LAUNCH = "cuLaunchKernel(empty, {}, 0, stream, 0, 0)"
TILED = "tiled({}, ({}, 128), {}, ({}, 64))"
RULES = {
    "without_context(cuMemAlloc, 8)": "INVALID_CONTEXT",
    "without_context(cuStreamQuery, 0)": "INVALID_CONTEXT",
    "cuEventRecord(dead_event, stream)": "INVALID_HANDLE",
    "cuEventRecord(int(stream), stream)": "INVALID_HANDLE",
    "cuEventElapsedTime(bench.event(), bench.event())": "INVALID_HANDLE",
    "cuMemAlloc(0)": "INVALID_VALUE",
    "cuMemFree(freed)": "INVALID_VALUE",
    "cuMemFree(int(memory) + 8)": "INVALID_VALUE",
    "cuMemFreeHost(12345)": "INVALID_VALUE",
    "cuMemcpyHtoD(memory, bytes(64), 64)": "SUCCESS",
    "cuMemcpyHtoD(memory, bytes(65), 65)": "INVALID_VALUE",
    "cuMemcpyDtoD(memory, int(memory) + 60, 8)": "INVALID_VALUE",
    "cuMemcpyAsync(memory, freed, 8, stream)": "INVALID_VALUE",
    "cuMemsetD32(int(memory) + 2, 0, 1)": "INVALID_VALUE",
    "cuMemsetD2D8Async(memory, 32, 0, 8, 3, stream)": "INVALID_VALUE",
    "cuMemUnmap(memory, 64)": "INVALID_VALUE",
    "cuMemAddressReserve(1000, 0, 0, 0)": "INVALID_VALUE",
    LAUNCH.format("1, 1, 1, 1024, 1, 1"): "SUCCESS",
    LAUNCH.format("1, 1, 1, 1025, 1, 1"): "INVALID_VALUE",
    LAUNCH.format("1, 1, 1, 32, 32, 2"): "INVALID_VALUE",
    LAUNCH.format("1, 65536, 1, 1, 1, 1"): "INVALID_VALUE",
    LAUNCH.format("0, 1, 1, 1, 1, 1"): "INVALID_VALUE",
    "cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 1 << 20, stream, 0, 0)": "INVALID_VALUE",
    "cuLaunchKernel(mixed, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)": "INVALID_VALUE",
    "launch_opted_in(100_000)": "SUCCESS",
    "launch_opted_in(100_001)": "INVALID_VALUE",
    "launch_wide()": "SUCCESS",
    "launch_buffer(8)": "INVALID_VALUE",
    "launch_buffer(64)": "SUCCESS",
    "cuModuleLoadData(b'not a cubin' * 9)": "INVALID_IMAGE",
    "cuModuleGetFunction(bench.module(KERNELS), b'absent')": "NOT_FOUND",
    "cuGraphLaunch(1, stream)": "INVALID_VALUE",
    "cuStreamEndCapture(stream)": "ILLEGAL_STATE",
    TILED.format(0, 128, 512, 64): "SUCCESS",
    TILED.format(8, 128, 512, 64): "INVALID_VALUE",
    TILED.format(0, 0, 512, 64): "INVALID_VALUE",
    TILED.format(0, 128, 520, 64): "INVALID_VALUE",
    TILED.format(0, 128, 512, 260): "INVALID_VALUE",
    "cuIpcGetMemHandle(memory)": "NOT_SUPPORTED",
}
SETUP = """
import ctypes, json, sys
from cuda_overhead.bench.model.arms import ArmId
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.worker.session import Session
session = Session(Setup("checking"))
from cuda.bindings.driver import *
from cuda_overhead.benchmarks._kernels import KERNELS
from cuda_overhead.benchmarks.tensormap import plain_layout, u32, u64
bench = session.bench(ArmId("event.event_record"))
stream, memory = bench.stream(), bench.memory(64)
empty, mixed = bench.kernel(KERNELS, "take_nothing"), bench.kernel(KERNELS, "take_8_mixed")
dead_event, freed = cuEventCreate(0)[1], cuMemAlloc(8)[1]
cuEventDestroy(dead_event), cuMemFree(freed)

def without_context(call, *arguments):
    cuCtxPopCurrent()
    result = call(*arguments)
    cuCtxPushCurrent(bench.context())
    return result

def tiled(offset, shape, stride, box):
    kind, start = CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_FLOAT32, int(bench.memory(1 << 20))
    return cuTensorMapEncodeTiled(
        kind, 2, start + offset, u64(*shape), u64(stride), u32(*box), u32(1, 1), *plain_layout())

def launch_opted_in(size):
    kernel = bench.kernel(KERNELS, "take_1_mixed")
    limit = CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    cuFuncSetAttribute(kernel, limit, 100_000)
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, size, stream, ((1,), (ctypes.c_int,)), 0)

def launch_wide():
    kernel = bench.kernel('struct W { char b[9000]; }; extern "C" __global__ void k(W) {}', "k")
    data = ctypes.create_string_buffer(9000)
    packed = (ctypes.c_void_p * 1)(ctypes.addressof(data))
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, ctypes.addressof(packed), 0)

def launch_buffer(size):
    data, length = ctypes.create_string_buffer(size), ctypes.c_size_t(size)
    extra = (ctypes.c_void_p * 5)(1, ctypes.addressof(data), 2, ctypes.addressof(length), 0)
    return cuLaunchKernel(mixed, 1, 1, 1, 1, 1, 1, 0, stream, 0, ctypes.addressof(extra))
"""


@pytest.fixture(scope="module")
def statuses(python):
    code = SETUP + "print(json.dumps({c: eval(c)[0].name for c in json.loads(sys.argv[1])}))"
    return python(code, json.dumps(list(RULES)))


@pytest.mark.parametrize("call", RULES)
def test_rules(statuses, call):
    assert statuses[call].removeprefix("CUDA_").removeprefix("ERROR_") == RULES[call]


def test_the_limits_that_launchers_ask_for_are_a_real_devices(python):
    code = """
names = "WARP_SIZE", "MAX_GRID_DIM_Y", "MAX_SHARED_MEMORY_PER_BLOCK"
print(json.dumps([session.device.attribute(name) for name in names]))
"""
    assert python(SETUP + code) == [32, 65535, 49152]


def test_parameters_are_recorded_with_the_sizes_in_the_cubin(python):
    code = """
data = ctypes.create_string_buffer(bytes(range(8)))
packed = (ctypes.c_void_p * 8)(*[ctypes.addressof(data)] * 8)
session.host.start_recording()
cuLaunchKernel(mixed, 1, 2, 3, 1, 1, 1, 0, stream, ctypes.addressof(packed), 0)
print(json.dumps(session.host.stop_recording()))
"""
    (call,) = python(SETUP + code)
    recorded = [call["arguments"][f"kernelParams[{index}]"] for index in range(8)]
    assert recorded == [bytes(range(size)).hex() for size in (4, 8, 4, 8, 8, 8, 4, 2)]
    assert call["arguments"]["gridDimY"] == "02000000"


LOOKUP = """
import ctypes, json, sys
library, answers, legacy = ctypes.CDLL(sys.argv[1]), {}, ctypes.c_uint64(1)
for name in sys.argv[2].split():
    for version in (11030, 11080, 12000, 12030, 12090, 13000):
        address, outcome = ctypes.c_void_p(), ctypes.c_int()
        status = library.cuGetProcAddress_v2(
            name.encode(), ctypes.byref(address), version, legacy, ctypes.byref(outcome))
        exported = {end: getattr(library, name + end, None) for end in ("", "_v2", "_v3", "_v4")}
        answers[f"{name} {version}"] = [status, outcome.value, address.value, {
            suffix: ctypes.cast(f, ctypes.c_void_p).value for suffix, f in exported.items() if f}]
print(json.dumps(answers))
"""


def versions_chosen(answers):
    """NVIDIA's lookup need not return the exported address, so number each name's addresses."""
    seen, chosen = {}, {}
    for key, (status, outcome, address, _) in answers.items():
        known = seen.setdefault(key.split()[0], {None: None})
        chosen[key] = status, outcome, known.setdefault(address, len(known))
    return chosen


def test_lookup_picks_the_versions_that_the_headers_name(python):
    library = built_file("host_driver", "fast", "libcuda.so.1")
    answers = python(LOOKUP, library, "cuCtxCreate cuCtxGetDevice cuNoSuchThing")
    for key, suffix in {
        "cuCtxCreate 12000": "_v3",
        "cuCtxCreate 13000": "_v4",
        "cuCtxGetDevice 12000": "",
        "cuCtxGetDevice 13000": "_v2",
    }.items():
        assert answers[key][2] == answers[key][3][suffix]
    assert answers["cuNoSuchThing 13000"][:3] == [0, 1, None]


def test_lookup_agrees_with_nvidias_library(python):
    real = Path(sys.prefix, "cuda-compat", "libcuda.so.1")
    if not real.exists():
        pytest.skip("needs conda-forge's cuda-compat")
    header = next(Path(sys.prefix).glob("targets/*/include/cudaTypedefs.h")).read_text()
    names = " ".join({*re.findall(r"\*PFN_(cu\w+?)_v\d", header), "cuNoSuchThing"})
    ours = versions_chosen(python(LOOKUP, built_file("host_driver", "fast", "libcuda.so.1"), names))
    theirs = versions_chosen(python(LOOKUP, real, names))
    assert len(ours) > 2500
    assert {key: (ours[key], theirs[key]) for key in ours if ours[key] != theirs[key]} == {}


@pytest.mark.parametrize("build", ["fast", "checking"])
def test_the_host_can_use_managed_memory(python, build):
    code = """
found = []
for size in (1, 4096, 64 << 30):
    status, pointer = cuMemAllocManaged(size, 1)
    last = ctypes.c_ubyte.from_address(int(pointer) + size - 1)
    last.value = 7
    found.append([status, last.value, int(pointer) % 256, cuMemFree(pointer)[0]])
print(json.dumps(found))
"""
    assert python(SETUP.replace('"checking"', repr(build)) + code) == [[0, 7, 0, 0]] * 3
