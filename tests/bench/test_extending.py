"""A route, an instrument and a command, each added to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from cuda_overhead.gate.environments.package_copy import OWN_ABI, package_copy_for

ADDED = {
    "benchmarks/routes/unpacked.py": """
from cuda.bindings import driver
from cuda_overhead.bench.model import Route
ROUTE = Route("starred")
def event_record(bench):
    arguments = bench.event(), bench.stream()
    for _ in bench.loop():
        status = driver.cuEventRecord(*arguments)
    return status
""",
    "bench/worker/instruments/batches.py": """
from cuda_overhead.bench.protocol import Instrument
class Batches(Instrument):
    def read(self, session, piece):
        return session.time(piece).batches
""",
    "cli/commands/batches.py": """
from typing import NamedTuple
from cuda_overhead.cli import shared
EXAMPLE = "cuda-overhead batches"
class Options(NamedTuple):
    via: list[str] = shared.VIA
import json, sys
from cuda_overhead.bench.engine import ONCE, Group, Member, Sampler, Schedule, WorkerPool
from cuda_overhead.bench.model import ArmId, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.worker.instruments.batches import Batches
def execute(options):
    arm = ArmId("event.event_record", *options.via)
    pool = WorkerPool({"": Member(Launch(command=(sys.executable, "-S")), Setup("fast"))})
    sampler = Sampler(pool, Schedule([Group((arm,))], ONCE), Batches(), {arm: 96})
    sampler.run()
    print(json.dumps([sampler.finished[0][arm][0].value, "cuda.bindings" in sys.modules]))
""",
}


def test_each_takes_its_own_files_and_one_line(tmp_path):
    copy = shutil.copytree(
        package_copy_for(Path(sys.executable), OWN_ABI, print), tmp_path / "copy"
    )
    for name, text in ADDED.items():
        (path := copy / "cuda_overhead" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    with (copy / "cuda_overhead/cli/commands/__init__.py").open("a") as table:
        table.write('COMMANDS["batches"] = "Count batches."\n')
    # -S keeps an editable install of the package from taking the copy's place.
    command = [sys.executable, "-S", "-m", "cuda_overhead", "batches", "--via", "starred"]
    search = [str(copy), *(entry for entry in sys.path if entry.endswith("site-packages"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search)}
    assert json.loads(subprocess.check_output(command, env=environment, cwd=tmp_path)) == [3, False]
