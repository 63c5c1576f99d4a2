"""A diff by instructions, which callgrind counts the same on a noisy machine as on a quiet one."""

import math
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from threading import Event

from cuda_overhead.analysis.change import Change, judged
from cuda_overhead.errors import MeasurementError
from cuda_overhead.measure.process import CaseFailure, Worker
from cuda_overhead.measure.rounds import Progress
from cuda_overhead.protocol import Arm, CaseInfo
from cuda_overhead.releases.environments import blaming
from cuda_overhead.releases.pair import Pair

# Counts repeat within this share, which therefore serves as the interval.
REPEATABILITY = 0.005
_SLOWDOWN = 20
# What CPython's own allocator costs depends on where an object lies, by up to 1% of a case.
_REPEATABLE = {"PYTHONHASHSEED": "0", "PYTHONMALLOC": "malloc"}
# A copy of the process takes a second. The twins hardly allocate and come last, so they need none.
_RUNNERS = {"python": "run_marked_in_copy", "cpp": "run_marked"}


def _loops(case: CaseInfo, in_a_slice: int) -> int:
    """Whole batches, and enough of a quick case that the harness's own variation is lost."""
    wanted = 1 if case.slow else 1024 if in_a_slice >= 1024 else 256 if in_a_slice >= 128 else 32
    return math.ceil(wanted / (case.batch or 1)) * (case.batch or 1)


def _take_counts(folder: Path) -> list[int]:
    """Read and remove the dumps, in the order of their writing."""
    counts = []
    for dump in sorted(folder.glob("counts.*"), key=lambda path: int(path.suffix[1:])):
        if total := re.search(rb"^(?:summary|totals): (\d+)", dump.read_bytes(), re.MULTILINE):
            counts.append(int(total[1]))
        dump.unlink()
    if len(counts) != 7:
        raise MeasurementError("callgrind wrote no counts. Check that valgrind is 3.19 or later.")
    return counts


def _count(
    pair: Pair, who: int, valgrind: Path, cases: list[CaseInfo], stop: Event
) -> dict[Arm, float]:
    sampler, launch = pair.samplers[who], pair.environments[who].launch
    counts: dict[Arm, float] = {}
    arms = [(case, Arm(case.id, "python")) for case in cases]
    arms += [(case, Arm(case.id, "cpp")) for case in cases if pair.shares_twin(case)]
    while left := [
        item for item in arms if item[1] not in counts and item[0].id not in sampler.lost
    ]:
        with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
            flags = ["-q", "--tool=callgrind", "--dump-before=cuda_overhead_mark", "--dump-line=no"]
            flags.append(f"--callgrind-out-file={folder.replace('%', '%%')}/counts")
            counted = replace(
                launch,
                command=(str(valgrind), *flags, *launch.command),
                variables={**launch.variables, **_REPEATABLE},
                timeout=launch.timeout * _SLOWDOWN,
            )
            with blaming(pair.environments[who]), Worker(counted, stop) as worker:
                worker.request("open", setup=asdict(sampler.setup))
                try:
                    for case, arm in left:
                        loops = _loops(case, min(either.loops[arm] for either in pair.samplers))
                        function = f"cuda_overhead.worker.counting:{_RUNNERS[arm.side]}"
                        worker.request("call", function=function, **arm._asdict(), loops=loops)
                        found = _take_counts(Path(folder))
                        counts[arm] = (min(found[2::2]) - min(found[1::2])) / loops
                except CaseFailure as failure:
                    sampler.lose(failure)
    return counts


def count_changes(
    pair: Pair, valgrind: Path, threshold: float, progress: Progress
) -> dict[str, Change]:
    cases, stop = pair.comparable(), Event()
    progress.say(f"Counting instructions under callgrind. Cases: {len(cases)}")
    with ThreadPoolExecutor() as pool:  # a count does not mind a neighbour
        try:
            sides = list(pool.map(lambda who: _count(pair, who, valgrind, cases, stop), (0, 1)))
        finally:
            stop.set()
    rows = {}
    for case in pair.comparable():
        python, cpp = Arm(case.id, "python"), Arm(case.id, "cpp")
        # A case that does less than its twin has no overhead to take a ratio of.
        less_twin = pair.shares_twin(case) and all(s[python] > s[cpp] for s in sides)
        base, head = (s[python] - (s[cpp] if less_twin else 0) for s in sides)
        row = Change(case.id, base, head, less_twin=less_twin)
        if base > 0:
            ratio, spread = head / base, REPEATABILITY * head / base
            row = replace(row, change=ratio - 1, low=ratio - 1 - spread, high=ratio - 1 + spread)
        rows[case.id] = judged(row, threshold, "the change is too close to the threshold")
    return rows
