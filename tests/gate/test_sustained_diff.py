"""Recurring costs in a diff, on a simulated machine."""

import pytest

from cuda_overhead.bench.model import ROLES, ArmId, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.diff.by_instructions import weigh_counts
from cuda_overhead.gate.diff.by_time import time_both
from cuda_overhead.gate.diff.change import build_change
from cuda_overhead.gate.diff.pair import Pair, StopCriteria
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import SILENT
from fakes import info
from machine import OWN, Machine, SlowAtFirst, save


def test_a_saved_diffs_change_is_that_between_the_sustained_figures(cli):
    machines = (Machine(pause=lambda *_: (600e3, 1000), seed=seed) for seed in (0, 1))
    row = cli("diff", *map(save, "ab", machines), "--format", "json").rows["own.x"]
    assert row["change"] == pytest.approx(row["head_sustained"] / row["base_sustained"] - 1)
    assert row["low"] < 0 < row["high"]


@pytest.mark.parametrize(
    ("roles", "verdict"), [(["head"], "slower"), (["base"], "faster"), (ROLES, "same")]
)
def test_a_live_diff_sees_pauses(roles, verdict):
    machine = Machine(pause=lambda arm, _: arm.environment in roles and (10e6, 5_000))
    pair = Pair([Environment(Launch())] * 2, OWN, Setup("fast"), machine)
    ((form, (evidence, _)),) = time_both(pair, StopCriteria(budget_seconds=0), SILENT).items()
    row = build_change(form, evidence, 0.05)
    assert (row.verdict, row.pauses.count("pauses for 10.")) == (verdict, len(roles))


@pytest.mark.parametrize(("roles", "watched"), [((), 6), (("head",), 16)])
def test_a_live_diff_stops_watching_a_case_that_is_steady_in_both(roles, watched):
    machine = Machine(pause=lambda arm, _: arm.environment in roles and (10e6, 5_000))
    pair = Pair([Environment(Launch())] * 2, OWN, Setup("fast"), machine)
    ((_, times),) = time_both(pair, StopCriteria(budget_seconds=0), SILENT).values()
    assert sum(bool(each.watch) for each in times["base", "python"].rounds) == watched


def test_a_saved_diff_sees_pauses(cli):
    files = save("a", Machine()), save("b", Machine(pause=lambda *_: (2e6, 5_000)))
    row = cli("diff", *files, "--format", "json").rows["own.x"]
    assert (row["verdict"], row["head_sustained"]) == ("slower", pytest.approx(650, rel=0.1))
    assert "in HEAD it pauses for 2.0" in cli("diff", *files).out


def test_an_instruction_counts_interval_follows_its_tries():
    def width(base):
        counts = {
            ArmId("a.x", environment="base"): base,
            ArmId("a.x", environment="head"): [2000] * 5,
        }
        low, high = weigh_counts(info("a.x"), counts, False).interval
        return high - low

    assert (width([2000] * 5), width([1980, 1980, 2000, 2020, 2020])) == pytest.approx(
        (0.001, 0.021), abs=1e-4
    )


def test_an_excess_on_either_side_of_the_least_share_is_no_large_change(cli):
    machines = (Machine(pause=lambda *_, ns=ns: (ns, 4000), slow_share=0) for ns in (130e3, 190e3))
    row = cli("diff", *map(save, "ab", machines), "--format", "json").rows["own.x"]
    assert (row["pauses"].count("pauses"), row["change"]) == (1, pytest.approx(0.05, abs=0.02))


def test_a_live_diff_sees_a_frequent_pause_in_a_built_in_cases_ordinary_slices():
    machine = Machine(pause=lambda arm, _: arm.environment == "head" and (2e6, 3_000))
    pair = Pair([Environment(Launch())] * 2, [info("a.x")], Setup("fast"), machine)
    ((form, (evidence, _)),) = time_both(pair, StopCriteria(budget_seconds=0), SILENT).items()
    assert build_change(form, evidence, 0.05).verdict == "slower"


@pytest.mark.parametrize("cases", [[info("a.x")], OWN])
@pytest.mark.parametrize("slow_workers", [0, 20])
@pytest.mark.parametrize(("role", "verdict"), [("head", "slower"), ("base", "faster")])
def test_a_live_diff_sees_a_pause_59_ms_apart(role, verdict, slow_workers, cases):
    machine = SlowAtFirst(
        slow_workers, pause=lambda arm, _: arm.environment == role and (400e6, 236_000)
    )
    pair = Pair([Environment(Launch())] * 2, cases, Setup("fast"), machine)
    ((form, (evidence, _)),) = time_both(pair, StopCriteria(budget_seconds=0), SILENT).items()
    row = build_change(form, evidence, 0.05)
    assert row.verdict == verdict
    assert getattr(row, role) == pytest.approx(240 + 400e6 / 236_000, rel=0.15)
