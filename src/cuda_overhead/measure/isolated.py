"""Timing an arm under a stock pyperf.Runner, as a cross-check of the harness."""

import json
import math
import tempfile
from dataclasses import asdict
from pathlib import Path

import pyperf

from cuda_overhead.measure.process import CaseFailure, Launch, describe_exit, program, run_to_end
from cuda_overhead.measure.rounds import net_seconds
from cuda_overhead.protocol import Arm, Setup
from cuda_overhead.results.model import Round

# What pyperf's presets mean. Given as flags, they would override a count that the user chose.
_STOCK_PRESETS: dict[str | None, dict[str, int]] = {
    None: {},
    "fast": {"processes": 10, "values": 2},
    "rigorous": {"processes": 40},
    "debug-single-value": {"processes": 1, "values": 1, "loops": 1, "warmups": 0},
}


def stock_flags(preset: str | None, counts: dict[str, int], min_time: float | None) -> list[str]:
    flags = [f"--{name}={count}" for name, count in (_STOCK_PRESETS[preset] | counts).items()]
    return [*flags, f"--min-time={min_time}"] if min_time else flags


def time_isolated(
    arm: Arm, batch: int | None, batch_cost: float, setup: Setup, launch: Launch, flags: list[str]
) -> tuple[Round, ...]:
    """Run pyperf with `flags`, and take the cost of batches off its values as a round does."""
    code, environment = program("cuda_overhead.worker.stock"), launch.environment()
    flags = [*flags, "--inherit-environ", ",".join(environment)]
    flags += ["--timeout", str(math.ceil(launch.timeout))]
    if launch.affinity:
        flags += ["--affinity", ",".join(map(str, sorted(launch.affinity)))]
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
        job, output = Path(folder, "job.json"), Path(folder, "result.json")
        job.write_text(json.dumps({"setup": asdict(setup), "program": code, **arm._asdict()}))
        command = [*launch.command, "-c", code, str(job), "--quiet", "--output", str(output)]
        status, log = run_to_end([*command, *flags], environment)
        if status:
            causes = [line for line in log.splitlines() if b"CaseError: " in line]
            cause = describe_exit(status, causes[-1] if causes else log)
            raise CaseFailure(arm.case, f"under pyperf, {cause}")
        runs = [run for run in pyperf.Benchmark.load(str(output)).get_runs() if run.values]

    def net(values: list[float], loops: int) -> tuple[float, ...]:
        batches = math.ceil(loops / (batch or loops))
        return tuple(net_seconds(v * 1e9 * loops, batches, batch_cost, loops) for v in values)

    return tuple(
        Round(
            values=net(run.values, run.get_loops()),
            loops=run.get_loops(),
            warmups=net([value for _, value in run.warmups], run.get_loops()),
            date=run.get_metadata()["date"],
        )
        for run in runs
    )
