"""Timing an arm under a stock pyperf.Runner, as a cross-check of the harness."""

import math
import tempfile

import pyperf

from cuda_overhead.bench.engine import Member, describe_exit, net_seconds, sent_ahead
from cuda_overhead.bench.model import ArmId, CaseFailure, ChosenEffort
from cuda_overhead.bench.protocol import UnderPyperf
from cuda_overhead.stats.series import Round, Series
from cuda_overhead.support.programs import run_to_end

# What pyperf's presets mean. Given as flags, they would override a count that the user chose.
_STOCK_PRESETS: dict[str | None, dict[str, int]] = {
    None: {},
    "fast": {"processes": 10, "values": 2},
    "rigorous": {"processes": 40},
    "debug-single-value": {"processes": 1, "values": 1, "loops": 1, "warmups": 0},
}


def stock_flags(effort: ChosenEffort) -> list[str]:
    flags = [
        f"--{name}={n}" for name, n in (_STOCK_PRESETS[effort.preset] | effort.counts()).items()
    ]
    return [*flags, f"--min-time={effort.min_time}"] if effort.min_time else flags


def time_isolated(
    arm: ArmId, batch: int | None, batch_cost: float, member: Member, flags: list[str]
) -> Series:
    """Run pyperf with `flags`, and take the cost of batches off its values as a round does."""
    launch = member.launch
    environment = member.launch.environment()
    flags = [*flags, "--quiet", "--inherit-environ", ",".join(environment)]
    flags += ["--timeout", str(math.ceil(launch.timeout))]
    if launch.affinity:
        flags += ["--affinity", ",".join(map(str, sorted(launch.affinity)))]
    with (
        tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder,
        sent_ahead(launch, [UnderPyperf(member.setup, arm)]) as command,
    ):
        done = run_to_end([*command, *flags, "--output", f"{folder}/result.json"], environment)
        if done.status:
            named = f"{arm.form}: ".encode()
            causes = [line for line in done.output.splitlines() if line.startswith(named)]
            cause = describe_exit(done.status, causes[0] if causes else done.output)
            raise CaseFailure(arm, f"under pyperf, {cause}")
        runs = pyperf.Benchmark.load(f"{folder}/result.json").get_runs()

    def net(values: list[float], loops: int) -> tuple[float, ...]:
        batches = math.ceil(loops / (batch or loops))
        return tuple(net_seconds(v * 1e9 * loops, batches, batch_cost, loops) for v in values)

    rounds = []
    for run in (run for run in runs if run.values):
        loops = run.get_loops()
        date = run.get_metadata()["date"]
        warmups = net([value for _, value in run.warmups], loops)
        rounds.append(Round(net(run.values, loops), None, loops, warmups, date))
    return Series(tuple(rounds))
