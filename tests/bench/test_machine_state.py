"""The machine's fast and slow states, and the reference that tells them apart."""

from dataclasses import replace
from pathlib import Path

import pytest

from cuda_overhead.bench.model import Form
from cuda_overhead.bench.results.read import load
from cuda_overhead.bench.results.write import to_json
from cuda_overhead.gate.diff.saved import saved_changes
from cuda_overhead.stats.relative import Ratios
from cuda_overhead.stats.series import Round, Series
from fakes import info, measure
from machine import OWN, Machine, save


def test_relative_leaves_pauses_out_where_few_slices_are_quiet_and_fast():
    def slices(number):
        values = [250e-9] + [900e-9] * 3
        return Round(tuple(values), number, references=(100e-9 if number < 3 else 120e-9,) * 4)

    assert Ratios(Series(tuple(map(slices, range(10))))).cost() < 2.6


def test_relative_is_the_same_in_either_state():
    rows = [measure(OWN, Machine(slow_share=share))[0].rows[0] for share in (0, 0.5, 1)]
    assert [row.relative for row in rows] == pytest.approx([2.4] * 3, rel=0.01)
    assert rows[2].overhead_ns > 1.6 * rows[0].overhead_ns


def test_saved_files_from_one_machine_are_compared_by_the_reference(cli):
    def verdict(head):
        row = cli("diff", "a-python.json", head, "--format", "json").rows["own.x"]
        return row["verdict"], row["by_reference"]

    save("a", Machine())
    assert verdict(save("b", Machine(seed=1))) == ("same", True)
    assert verdict(save("b", Machine(ns=250 * 1.15, seed=1))) == ("slower", True)
    assert verdict(save("b", Machine(slow_share=1))) == ("inconclusive", True)
    for fact in ("machine_id", "python_version"):
        assert verdict(save("b", Machine(ns=250 * 1.15), **{fact: "other"})) == (
            "inconclusive",
            False,
        )


def test_a_slice_far_longer_than_the_reference_is_not_judged_by_it_alone(cli):
    def result(seconds, reference):
        rounds = tuple(Round((seconds,) * 2, n, references=(reference,) * 2) for n in range(20))
        own = replace(template.series[Form("own.x")], rounds=rounds)
        return replace(template, series={Form("own.x"): own})

    template = load(Path(save("a", Machine())))
    files = result(0.027, 100e-9), result(0.031, 100e-9)
    assert saved_changes([Form("own.x")], files, 0.05)[0].verdict == "inconclusive"
    files = result(0.027, 100e-9), result(0.054, 100e-9)
    assert saved_changes([Form("own.x")], files, 0.05)[0].verdict == "slower"


def test_verdicts_that_depend_on_the_state_are_named():
    def named(ns, slow_share):
        found = measure(OWN, Machine(ns, slow_share=slow_share))[0]
        return found.rows[0].depends_on_state, any("target: own.x" in w for w in found.warnings)

    assert [named(800, 0.5), named(800, 0), named(400, 0.5)] == [
        (True, True),
        *[(False, False)] * 2,
    ]


@pytest.mark.parametrize("slow_share", [0.5, 0])
def test_a_case_that_waits_on_the_clock_is_not_faster_in_the_slow_state(cli, slow_share):
    class Waiting(Machine):
        def elapse(self, arm, loops, ns):
            slowed = super().elapse(arm, loops, ns)
            return slowed if arm.variant == "control" else ns

    files = save("a", Waiting(slow_share=slow_share)), save("b", Waiting(slow_share=1))
    row = cli("diff", *files, "--format", "json").rows["own.x"]
    assert (row["verdict"], row["low"] < 0 < row["high"]) == ("inconclusive", True)


def test_the_quiet_cost_is_of_the_fast_state_even_where_that_is_rare(cli):
    cases = [info(f"a.case_{number}") for number in range(30)]
    found, results = measure(cases, Machine(slow_share=0.93))
    assert [row.overhead_ns for row in found.rows] == pytest.approx([240] * 30, rel=0.05)
    for language, result in results.items():
        Path(language).write_bytes(to_json(result))
    again = cli("compare", "cpp", "python", "--format", "json").rows.values()
    assert [row["overhead_ns"] for row in again] == [row.overhead_ns for row in found.rows]
