"""Count the instructions that each function of the census spends inside the host driver.

    python scripts/host_body_costs.py

The census takes off only a call that returns at once, so no body may cost much more than that.
It prints JSON: the instructions of one call by entry point, the most costly first.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from cuda_overhead.support.tools import require_tool

CALLS = 50
# The first count is of start-up and of the search for arguments, and is thrown away.
PROGRAM = f"""
from cuda_overhead.bench.worker.libraries import load_cpp_library
load_cpp_library()
from cuda_overhead.bench.model.arms import ArmId, Form, Slice
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.support.errors import Unsupported
from cuda_overhead.bench.worker import census
from cuda_overhead.bench.worker.session import Session
session = Session(Setup("census"))
names = []
for route in ("bindings", "v2"):
    found = {{}}
    for name in census.list_functions(route):
        try:
            found[Form(name, route)] = census.find_arguments(session, Form(name, route))
        except Unsupported:
            pass
    session.cases |= census.make_cases(session, found)
    names += found
session.native.mark()
for name in names:
    session.time(Slice(ArmId(*name), {CALLS}))
session.native.mark()
"""


def count() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-q", "--tool=callgrind", "--dump-before=cuda_overhead_mark", "--dump-line=no"]
        flags += ["--compress-strings=no", f"--callgrind-out-file={folder}/counts"]
        command = [str(require_tool("valgrind")), *flags, sys.executable, "-c", PROGRAM]
        subprocess.run(command, check=True)
        dump = Path(folder, "counts.2").read_text(errors="replace")
    calls, costs = Counter[str](), Counter[str]()
    edge = r"^cfn=(cu[A-Z]\w*)\ncalls=(\d+) .*\n\S+ (\d+)$"  # with all that the callee calls
    for name, times, cost in re.findall(edge, dump, re.MULTILINE):
        calls[name] += int(times)
        costs[name] += int(cost)
    each = {name: round(costs[name] / calls[name], 1) for name in calls if calls[name]}
    return dict(sorted(each.items(), key=lambda item: -item[1]))


if __name__ == "__main__":
    print(json.dumps(count(), indent=1))
