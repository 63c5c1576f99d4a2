"""The tests that need a GPU: `pixi run test-gpu`.

CUDA_OVERHEAD_REHEARSE=1 runs them on the host driver, where no kernel runs.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.errors import MeasurementError
from cuda_overhead.measure.drivers import choose_driver
from cuda_overhead.measure.process import Launch

pytestmark = pytest.mark.gpu

# Every kernel adds one to a counter on the device, whose address is compiled into it.
COUNT_LAUNCHES = """
import ctypes, json, sys
from cuda_overhead.protocol import Setup, Slice
from cuda_overhead.worker.session import Session
session = Session(Setup(sys.argv[1]))
from cuda_overhead.benchmarks._kernels import KERNELS
from cuda_overhead.cases.status import Unsupported, checked
counter = session.bench("controls.reference").memory(4)
compile_source = session.device.cubin
prefix = f"#define ON_ENTRY atomicAdd((unsigned*){int(counter)}ull, 1u)\\n"
session.device.cubin = lambda source: compile_source(prefix + source)
counts = {}
for name, case in session.cases.items():
    launches = [call for call in case.calls if call.startswith(("cuLaunch", "cuGraphLaunch"))]
    for side in ("cpp", "python") if launches else ():
        checked("cuMemsetD32", counter, 0, 1)
        try:
            session.time(Slice(name, side, 40))
        except Unsupported:  # not every release has every route
            continue
        count = ctypes.c_uint()
        checked("cuMemcpyDtoH", ctypes.addressof(count), counter, 4)
        counts[f"{name} {side}"] = count.value
print(json.dumps(counts))
"""


@pytest.fixture(scope="module")
def driver():
    if os.environ.get("CUDA_OVERHEAD_REHEARSE"):
        return choose_driver("host", Launch())
    try:
        return choose_driver("gpu", Launch())
    except MeasurementError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("routes", [[], ["--via", "all"]])
def test_each_case_succeeds(cli, driver, routes):
    done = cli("run", "--driver", driver.kind, "-p", "1", "-n", "1", "--format", "json", *routes)
    assert [row for row in done.json["cases"] if row["verdict"] == "failed"] == []
    assert (done.status, done.json["driver"]) == (0, driver.kind)


def test_each_kernel_really_runs(python, driver):
    counts = python(COUNT_LAUNCHES, driver.build)
    assert len(counts) > 60
    expected = {
        name: 0
        if driver.kind == "host" or "capture" in name
        else 320
        if "8_kernels" in name
        else 40
        for name in counts
    }
    assert counts == expected


def test_the_host_driver_beside_the_gpu(cli, driver):
    for folder, kind in (("host", "host"), ("gpu", driver.kind)):
        assert (
            cli("run", "--driver", kind, "--fast", "-b", "core", "--output-dir", folder).status == 0
        )
    script = Path(__file__).parents[1] / "scripts" / "host_beside_gpu.py"
    table = subprocess.check_output([sys.executable, script, "host", "gpu"], text=True)
    assert "launch.launch_16_args" in table
    print(table, file=sys.__stdout__)
    Path(os.environ.get("CUDA_OVERHEAD_SIDE_BY_SIDE", "table.md")).write_text(table)
