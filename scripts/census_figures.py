"""Measure the whole suite's and the census's time, and how well the two agree.

python scripts/census_figures.py [--keep DIR]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

# The one-call cases whose arguments have the types that the census gives the same function.
SAME_ARGUMENTS = {
    "cuCtxGetCurrent": "ctx_device.ctx_get_current",
    "cuCtxSetCurrent": "ctx_device.ctx_set_current",
    "cuCtxGetDevice": "ctx_device.ctx_get_device",
    "cuCtxSynchronize": "ctx_device.ctx_synchronize",
    "cuCtxGetLimit": "ctx_device.ctx_get_limit",
    "cuDeviceGet": "ctx_device.device_get",
    "cuDeviceGetCount": "ctx_device.device_get_count",
    "cuDeviceGetAttribute": "ctx_device.device_get_attribute",
    "cuEventRecord": "event.event_record",
    "cuEventQuery": "event.event_query",
    "cuEventSynchronize": "event.event_synchronize",
    "cuStreamQuery": "stream.stream_query",
    "cuStreamSynchronize": "stream.stream_synchronize",
    "cuStreamWaitEvent": "stream.stream_wait_event",
    "cuLaunchKernel": "launch.launch_empty_kernel",
    "cuLaunchKernelEx": "launch_forms.launch_ex",
    "cuGraphLaunch": "graph.graph_launch",
    "cuMemcpyDtoD": "memory.memcpy_dtod",
    "cuMemcpyDtoDAsync": "copies.memcpy_dtod_async",
    "cuMemsetD8Async": "copies.memset_d8_async",
    "cuMemGetInfo": "memory.mem_get_info",
    "cuFuncGetAttribute": "module.func_get_attribute",
    "cuModuleGetFunction": "module.module_get_function",
    "cuKernelGetFunction": "library.kernel_get_function",
}


def timed(*arguments: object) -> Any:
    command = [sys.executable, "-m", "cuda_overhead", *map(str, arguments), "-q", "--format=json"]
    started = time.monotonic()
    report = json.loads(subprocess.check_output(command))
    print(f"{arguments[0]}: {time.monotonic() - started:.0f} s")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the result files here")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        cases = timed("run", "--driver", "host", "--output-dir", folder)["cases"]
        functions = timed("census", "-o", folder / "census.json")["functions"]
    by_case = {row["id"]: row["overhead_ns"] for row in cases if row["overhead_ns"] is not None}
    by_name = {r["name"]: r["overhead_ns"] for r in functions if r["overhead_ns"] is not None}
    print(f"{len(by_case)} paired cases; {len(by_name)} of {len(functions)} functions")
    gaps = {name: by_name[name] - by_case[case] for name, case in SAME_ARGUMENTS.items()}
    print(", ".join(f"{name} {gap:+.0f} ns" for name, gap in gaps.items()))
    met = sum(abs(gap) <= max(25, 0.1 * by_case[SAME_ARGUMENTS[n]]) for n, gap in gaps.items())
    print(f"{met} of {len(gaps)} agree within 10% or 25 ns")


if __name__ == "__main__":
    main()
