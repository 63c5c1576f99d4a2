"""Run under `exec`. Each check is of what cuda.h says. The outcomes go to a file."""

import ctypes
import json
import os
import resource
import sys
import threading
import traceback
from pathlib import Path

from cuda.bindings import driver as d
from cuda.bindings import nvrtc

SOURCE = b"""
__device__ int counter = 7;
__constant__ float table[4] = {1.f, 2.f};
struct Wide { char b[24]; };
extern "C" __global__ void __launch_bounds__(128) k(int* p, char c, double x, Wide w) {
  __shared__ int s[100];
  s[threadIdx.x] = counter++; __syncthreads(); p[0] = s[c] + table[c] + w.b[c] + x;
}
extern "C" __global__ void empty() {}
"""
GLOBAL, MB2 = d.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL, 2 << 20


def ok(result):
    assert result[0] == 0, result[0]
    return result[1] if len(result) == 2 else result[1:]


def fails(result, name):
    assert result[0].name == f"CUDA_ERROR_{name}", result[0]


def read(address, size):
    ok(d.cuMemcpyDtoH(data := bytearray(size), address, size))
    return bytes(data)


def compiled(kind):
    program = ok(nvrtc.nvrtcCreateProgram(SOURCE, b"k.cu", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"]))
    image = bytes(ok(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)))
    ok(getattr(nvrtc, f"nvrtcGet{kind}")(program, image))
    return image


def fatbin(cubin):
    entry = (2).to_bytes(2, "little") + b"\1\1" + (64).to_bytes(4, "little")
    entry += len(cubin).to_bytes(8, "little") + bytes(12) + (90).to_bytes(4, "little") + bytes(32)
    return b"\x50\xed\x55\xba\1\0\x10\0" + (64 + len(cubin)).to_bytes(8, "little") + entry + cubin


def launch(on, blocks=1):
    return d.cuLaunchKernel(empty, blocks, 1, 1, 1, 1, 1, 0, on, 0, 0)


def attribute(name):
    return ok(
        d.cuDeviceGetAttribute(getattr(d.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), 0)
    )


def pointer_attribute(name, address):
    return ok(
        d.cuPointerGetAttribute(
            getattr(d.CUpointer_attribute, f"CU_POINTER_ATTRIBUTE_{name}"), address
        )
    )


ok(d.cuInit(0))
context, stream = ok(d.cuCtxCreate(None, 0, 0)), ok(d.cuStreamCreate(1))
CUBIN, PTX = compiled("CUBIN"), compiled("PTX")
empty = ok(d.cuModuleGetFunction(ok(d.cuModuleLoadData(CUBIN)), b"empty"))


def check_the_device_is_an_h100():
    assert b"H100" in ok(d.cuDeviceGetName(64, 0))
    names = (
        "COMPUTE_CAPABILITY_MAJOR",
        "MULTIPROCESSOR_COUNT",
        "L2_CACHE_SIZE",
        "MAX_REGISTERS_PER_BLOCK",
    )
    assert list(map(attribute, names)) == [9, 132, 50 << 20, 65536]
    limits = [
        a for a in d.CUdevice_attribute if "_MAXIMUM_" in a.name and "DECOMPRESS" not in a.name
    ]
    assert all(ok(d.cuDeviceGetAttribute(each, 0)) for each in limits)
    assert ok(d.cuDeviceTotalMem(0)) == 80 << 30 and any(ok(d.cuDeviceGetUuid(0)).bytes)
    assert ok(d.cuCtxGetApiVersion(context)) == 3020 and ok(d.cuDevicePrimaryCtxGetState(0)) == (
        0,
        0,
    )
    ok(d.cuProfilerStart()), ok(d.cuCtxSynchronize_v2(context)), ok(d.cuCtxGetDevice_v2(context))


def check_setting_no_context_pops_one():
    other = ok(d.cuCtxCreate(None, 0, 0))
    memory = ok(d.cuMemAlloc(8))
    ok(d.cuCtxSetCurrent(d.CUcontext(0)))
    assert int(ok(d.cuCtxGetCurrent())) == int(context)
    ok(d.cuCtxDestroy(other))
    fails(d.cuMemFree(memory), "INVALID_VALUE")


def check_each_thread_has_its_own_stack():
    seen = []
    (thread := threading.Thread(target=lambda: seen.append(int(ok(d.cuCtxGetCurrent()))))).start()
    thread.join()
    assert seen == [0]


def check_memory_keeps_what_is_copied():
    data = os.urandom(200_001)
    first, second = (int(ok(d.cuMemAlloc(300_000))) for _ in range(2))
    ok(d.cuMemcpyHtoD(first + 3, data, len(data)))
    for offset in 0, 70_001:
        ok(d.cuMemcpy(second + offset, first, 200_004))
        assert read(second + offset, 200_004) == bytes(3) + data
    ok(d.cuMemsetD16(first + 2, 0x0102, 100_000))
    assert (
        read(first, 200_002) == bytes(2) + b"\2\1" * 100_000
        and read(second + 70_004, 9) == data[:9]
    )
    ok(d.cuMemsetD8(first + 5, 0, 190_000))
    assert read(first + 4, 190_002) == b"\2" + bytes(190_000) + b"\1"


def check_pitched_copies():
    address, pitch = ok(d.cuMemAllocPitch(3, 2, 4))
    ok(d.cuMemsetD2D8(address, pitch, 9, 3, 2))
    copy, data = d.CUDA_MEMCPY2D(), (ctypes.c_char * 8)()
    copy.srcMemoryType, copy.srcDevice, copy.srcPitch = 2, address, pitch
    copy.dstMemoryType, copy.dstHost, copy.dstPitch = 1, ctypes.addressof(data), 4
    copy.WidthInBytes, copy.Height = 4, 2
    ok(d.cuMemcpy2D(copy))
    assert (pitch, data.raw) == (512, b"\t\t\t\0" * 2)


def check_memory_runs_out_and_untouched_memory_is_free():
    before = resource.getrusage(0).ru_maxrss
    first, second = (ok(d.cuMemAlloc(30 << 30)) for _ in range(2))
    fails(d.cuMemAlloc(30 << 30), "OUT_OF_MEMORY")
    ok(d.cuMemsetD8(first, 0, 30 << 30)), ok(d.cuMemcpyDtoD(second, first, 30 << 30))
    assert read(int(second) + (29 << 30), 4) == bytes(4) and ok(d.cuMemGetInfo())[0] < 20 << 30
    assert resource.getrusage(0).ru_maxrss - before < 10_000
    ok(d.cuMemFree(first)), ok(d.cuMemFree(second)), ok(d.cuMemFree(ok(d.cuMemAlloc(70 << 30))))


def check_pinned_memory_is_a_device_pointer_too():
    pinned = ok(d.cuMemHostAlloc(16, 0))
    ok(d.cuMemsetD8(pinned, 5, 16)), ok(d.cuMemcpyHtoD(pinned, b"ab", 2))
    assert ctypes.string_at(pinned, 3) == b"ab\5" and pointer_attribute("MEMORY_TYPE", pinned) == 1


def check_mapped_memory_is_shared_by_its_mappings():
    prop, access = d.CUmemAllocationProp(), d.CUmemAccessDesc()
    prop.type, prop.location.type, access.location.type, access.flags = 1, 1, 1, 3
    handle, start = (
        ok(d.cuMemCreate(MB2, prop, 0)),
        int(ok(d.cuMemAddressReserve(2 * MB2, 0, 0, 0))),
    )
    ok(d.cuMemMap(start, MB2, 0, handle, 0)), ok(d.cuMemMap(start + MB2, MB2, 0, handle, 0))
    fails(d.cuMemsetD8(start, 1, 1), "INVALID_VALUE")
    ok(d.cuMemSetAccess(start, 2 * MB2, [access], 1)), ok(d.cuMemcpyHtoD(start + MB2 - 1, b"xy", 2))
    assert read(start, 1) == b"y" and pointer_attribute("MAPPING_SIZE", start) == MB2


def check_every_kind_of_image():
    for image in CUBIN, PTX, fatbin(CUBIN):
        module = ok(d.cuModuleLoadData(image))
        kernel = ok(d.cuModuleGetFunction(module, b"k"))
        assert [ok(d.cuFuncGetParamInfo(kernel, n)) for n in range(4)] == [
            (0, 8),
            (8, 1),
            (16, 8),
            (24, 24),
        ]
        assert [ok(d.cuFuncGetAttribute(d.CUfunction_attribute(n), kernel)) for n in (0, 1)] == [
            128,
            400,
        ]
        assert read(*ok(d.cuModuleGetGlobal(module, b"counter"))) == b"\7\0\0\0"
        assert read(*ok(d.cuModuleGetGlobal(module, b"table"))) == bytes((ctypes.c_float * 4)(1, 2))
        fails(d.cuModuleGetFunction(module, b"absent"), "NOT_FOUND")
    fails(d.cuModuleLoadData(PTX.replace(b"sm_90", b"sm_120")), "INVALID_PTX")


def check_a_cooperative_grid_may_be_as_large_as_occupancy_says():
    most = 132 * ok(d.cuOccupancyMaxActiveBlocksPerMultiprocessor(empty, 128, 0))
    ok(d.cuLaunchCooperativeKernel(empty, most, 1, 1, 128, 1, 1, 0, stream, 0))
    fails(
        d.cuLaunchCooperativeKernel(empty, most + 1, 1, 1, 128, 1, 1, 0, stream, 0),
        "COOPERATIVE_LAUNCH_TOO_LARGE",
    )


def check_captured_work_runs_at_each_launch():
    memory, own = ok(d.cuMemAlloc(4)), d.CUstream(d.CU_STREAM_PER_THREAD)
    (
        ok(d.cuStreamBeginCapture(own, GLOBAL)),
        ok(launch(own)),
        ok(d.cuMemsetD8Async(memory, 3, 4, own)),
    )
    graph = ok(d.cuStreamEndCapture(own))
    assert ok(d.cuGraphGetNodes(graph))[1] == 2 and read(memory, 4) == bytes(4)
    ok(d.cuGraphLaunch(ok(d.cuGraphInstantiate(graph, 0)), stream))
    assert read(memory, 4) == b"\3" * 4


def check_an_invalidated_capture():
    for forbidden in lambda: d.cuStreamSynchronize(stream), lambda: d.cuMemAlloc(8):
        ok(d.cuStreamBeginCapture(stream, GLOBAL))
        fails(forbidden(), "STREAM_CAPTURE_UNSUPPORTED")
        assert ok(d.cuStreamIsCapturing(stream)) == 2
        fails(launch(stream), "STREAM_CAPTURE_INVALIDATED")
        fails(d.cuStreamEndCapture(stream), "STREAM_CAPTURE_INVALIDATED")
        assert ok(d.cuStreamIsCapturing(stream)) == 0


def check_a_forked_capture_must_join():
    other, event = ok(d.cuStreamCreate(1)), ok(d.cuEventCreate(2))
    for joins in True, False:
        ok(d.cuStreamBeginCapture(stream, GLOBAL)), ok(d.cuEventRecord(event, stream))
        (
            ok(d.cuStreamWaitEvent(other, event, 0)),
            ok(launch(other)),
            ok(d.cuEventRecord(event, other)),
        )
        if joins:
            ok(d.cuStreamWaitEvent(stream, event, 0)), ok(d.cuStreamEndCapture(stream))
    fails(d.cuStreamEndCapture(stream), "STREAM_CAPTURE_UNJOINED")


def check_a_graphs_memory_is_taken_only_while_it_is_allocated():
    before = ok(d.cuMemGetInfo())[0]
    ok(d.cuStreamBeginCapture(stream, GLOBAL))
    for _ in range(9):
        ok(d.cuMemFreeAsync(ok(d.cuMemAllocAsync(30 << 30, stream)), stream))
    kept = ok(d.cuMemAllocAsync(8, stream))
    executable = ok(d.cuGraphInstantiate(ok(d.cuStreamEndCapture(stream)), 0))
    ok(d.cuGraphLaunch(executable, stream))
    fails(d.cuGraphLaunch(executable, stream), "INVALID_VALUE")
    ok(d.cuMemFree(kept))
    assert ok(d.cuMemGetInfo())[0] == before


def check_what_a_gpu_refuses():
    fails(d.cuMemcpyDtoH(ok(d.cuMemAllocHost(8)), ok(d.cuMemAlloc(99)), 99), "INVALID_VALUE")
    (cut := Path(sys.argv[1]).with_name("cut.cubin")).write_bytes(CUBIN[:200])
    fails(d.cuModuleLoad(bytes(cut)), "INVALID_IMAGE")
    other = ok(d.cuCtxCreate(None, 0, 0))
    fails(d.cuEventRecord(ok(d.cuEventCreate(0)), stream), "INVALID_HANDLE")
    fails(launch(0), "INVALID_HANDLE")
    ok(d.cuCtxDestroy(other))


def check_a_host_function_runs():
    seen = []
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(seen.append)
    library = ctypes.CDLL("libcuda.so.1")
    assert library.cuLaunchHostFunc(None, function, ctypes.c_void_p(5)) == 0 and seen == [5]


def check_a_child_of_fork_cannot_use_cuda():
    ok(d.cuMemsetD8(memory := ok(d.cuMemAlloc(1)), 1, 1))
    if not (child := os.fork()):
        os._exit(d.cuMemsetD8(memory, 2, 1)[0] != d.CUresult.CUDA_ERROR_NOT_INITIALIZED)
    assert os.waitpid(child, 0)[1] == 0 and read(memory, 1) == b"\1"


def check_cuda_core_allocates():
    from cuda.core import Device

    (device := Device()).set_current()
    assert device.allocate(64, stream=device.default_stream).size == 64


found = {}
for name, check in [item for item in globals().items() if item[0].startswith("check_")]:
    try:
        found[name] = check()
    except Exception:  # noqa: BLE001
        found[name] = traceback.format_exc()
Path(sys.argv[1]).write_text(json.dumps(found))
