"""The tests that need a GPU: `pixi run test-gpu`.

CUDA_OVERHEAD_REHEARSE=1 runs them on the host driver, where no kernel runs.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.model import Launch
from cuda_overhead.support.errors import MeasurementError

pytestmark = pytest.mark.gpu

# Every kernel adds one to a counter on the device, whose address is compiled into it.
COUNT_LAUNCHES = """
import ctypes, json, sys
from cuda_overhead.bench.model.arms import REFERENCE, ArmId, Slice
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.worker.session import Session
session = Session(Setup(sys.argv[1]))
from cuda_overhead.benchmarks._kernels import KERNELS
from cuda_overhead.bench.cases.status import checked
from cuda_overhead.support.errors import Unsupported
counter = session.bench(REFERENCE).memory(4)
compile_source = session.device.cubin
prefix = f"#define ON_ENTRY atomicAdd((unsigned*){int(counter)}ull, 1u)\\n"
session.device.cubin = lambda source: compile_source(prefix + source)
counts = {}
for name, case in session.cases.items():
    launches = [call for call in case.calls if call.startswith(("cuLaunch", "cuGraphLaunch"))]
    for side in ("cpp", "python") if launches else ():
        checked("cuMemsetD32", counter, 0, 1)
        try:
            session.time(Slice(ArmId(*name, side), 40))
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
    script = Path(__file__).parents[2] / "scripts" / "host_beside_gpu.py"
    table = subprocess.check_output([sys.executable, script, "host", "gpu"], text=True)
    print(table, file=sys.__stdout__)
    Path(os.environ.get("CUDA_OVERHEAD_SIDE_BY_SIDE", "table.md")).write_text(table)
    # The goal is 10% for each case. If the typical one is off twofold, host figures mislead.
    rows = [line.split("|")[2:4] for line in table.splitlines()[2:-2]]
    ratios = [float(gpu) / float(host) for host, gpu in rows if float(host) > 0]
    assert len(ratios) >= 38
    assert 0.5 < statistics.median(ratios) < 2
