"""How long `diff` takes, whether it finds a planted slowdown, and whether it raises false alarms.

Both sides are one release, installed twice. One more case makes 10% more calls in HEAD.
"""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from cuda_overhead.bench.model import Launch
from cuda_overhead.gate.environments.specs import environment_for
from figure_groups import Outcome, command, measured, table

RELEASE = "13.5.1"
PLANTED = """
import sys
from cuda.bindings import driver
from cuda_overhead import case

@case(batch=0)
def slowdown(bench):
    event, stream, record = bench.event(), bench.stream(), driver.cuEventRecord
    calls = range(55 if sys.prefix.endswith("head") else 50)
    for _ in bench.loop():
        for _ in calls:
            record(event, stream)
"""


def run_diff() -> Outcome:
    environment = environment_for(RELEASE, Launch(), partial(print, file=sys.stderr))
    installed = Path(environment.launch.command[0]).parents[1]
    with tempfile.TemporaryDirectory() as scratch:
        for role in ("base", "head"):
            shutil.copytree(installed, Path(scratch, role), symlinks=True)
        cases = Path(scratch, "planted.py")
        cases.write_text(PLANTED)
        pythons = [Path(scratch, role, "bin/python") for role in ("base", "head")]
        selection = ["--cases", cases, "-b", "planted", "-b", "core"]
        return command("diff", *pythons, *selection, "--driver=host", "--format=json", "-q")


def planted_slowdown() -> str:
    done = run_diff()
    cases = {case["id"]: case for case in json.loads(done.output)["cases"]}
    planted = cases.pop("planted.slowdown")
    verdicts = [case["verdict"] for case in cases.values()]
    alarms = verdicts.count("slower") + verdicts.count("faster")
    change = f"{planted['change']:+.1%} ({planted['low']:+.1%} to {planted['high']:+.1%})"
    rows = [
        ["the case with 10% more calls", f"`{planted['verdict']}`, {change}"],
        ["unchanged cases called `slower` or `faster`", f"{alarms} of {len(cases)}"],
        ["unchanged cases left `inconclusive`", str(verdicts.count("inconclusive"))],
        ["the time taken", f"{done.seconds:.0f} s"],
    ]
    titles = [f"one diff of cuda-bindings {RELEASE} with itself", "result"]
    return measured("diff", table(titles, rows))


FIGURES = {"diff": planted_slowdown}
