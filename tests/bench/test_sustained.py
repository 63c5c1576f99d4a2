"""Recurring costs in a run, on a simulated machine."""

import re
from pathlib import Path

import pytest

from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.results.read import load
from fakes import info, measure
from machine import FAST, OWN, Machine, save

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("cases", [OWN, [info("a.x")]])
@pytest.mark.parametrize("slow_share", [0, 0.5, 0.9])
@pytest.mark.parametrize("loops", [150, 280, 465, 800])
def test_a_wait_in_every_slice_is_counted_whole(loops, slow_share, cases):
    machine = Machine(ns=440, pause=lambda *_: (300e3, 300), slow_share=slow_share)
    machine.loops = loops
    (row,) = measure(cases, machine)[0].rows
    assert (row.sustained_ns, row.verdict) == (pytest.approx(1430, rel=0.06), "over")


def test_a_loop_that_runs_at_two_speeds_does_not_pause():
    class TwoSpeeds(Machine):
        def elapse(self, arm, loops, ns):
            longer = 1.2 if arm.variant == "watch" else 1
            return super().elapse(arm, loops, ns * longer)

    (row,) = measure(OWN, TwoSpeeds(ns=3000, slow_share=0))[0].rows
    assert (row.sustained_ns, row.pause_ns) == (row.overhead_ns, None)


@pytest.mark.parametrize("name", ["suite", "routes"])
def test_the_reference_results_show_no_pause(name):
    folder = Path(__file__).parents[2] / "results" / "reference" / "host"
    rows = compare(
        *(load(folder / f"{name}-{side}.json.gz") for side in ("cpp", "python")), None
    ).rows
    assert any(row.sustained_ns for row in rows)
    assert [row.id for row in rows if row.sustained_ns != row.overhead_ns] == []


@pytest.mark.parametrize("effort", [FAST, {}])
@pytest.mark.parametrize(
    ("pause", "verdict"),
    [((100e6, 20_000), "over"), ((10e6, 5_000), "over"), ((2e6, 5_000), "within")],
)
def test_a_pause_that_recurs_is_counted(pause, verdict, effort):
    (row,) = measure(OWN, Machine(pause=lambda *_: pause), **effort)[0].rows
    mean = 240 + pause[0] / pause[1]
    assert (row.overhead_ns, row.verdict) == (pytest.approx(240, rel=0.05), verdict)
    assert (row.sustained_ns, row.pause_ns, row.pause_every) == pytest.approx(
        (mean, *pause), rel=0.1
    )
    assert row.sustained_low_ns < mean < row.sustained_high_ns


@pytest.mark.parametrize("every", [830, 860, 900, 960, 1100])
def test_a_pause_that_nearly_every_slice_holds_is_counted(every):
    row = measure(OWN, Machine(pause=lambda *_: (150e3, every)), **FAST)[0].rows[0]
    assert row.sustained_ns == pytest.approx(240 + 150e3 / every, rel=0.12)


@pytest.mark.parametrize("every", [300, 800])
def test_a_pause_that_every_slice_of_the_watch_holds_and_no_other_is_counted(every):
    machine = Machine(pause=lambda arm, _: arm.variant == "watch" and (1000 * every, every))
    (row,) = measure(OWN, machine, **FAST)[0].rows
    assert (row.sustained_ns, row.verdict) == (pytest.approx(1240, rel=0.2), "over")


def test_a_rare_pause_that_widens_the_interval_is_not_blamed_on_the_machine():
    (row,) = measure(OWN, Machine(pause=lambda *_: (75e6, 100_000), slow_share=0))[0].rows
    assert (row.verdict, "Raise --min-time" in row.reason) == ("inconclusive", True)


def test_short_pauses_in_most_slices_are_counted():
    (row,) = measure(OWN, Machine(pause=lambda *_: (150e3, 1100), slow_share=0))[0].rows
    assert row.sustained_ns == pytest.approx(240 + 150e3 / 1100, rel=0.1)


@pytest.mark.parametrize("stalls", [0, 5, 150])
@pytest.mark.parametrize("slow_share", [0, 0.5, 0.9])
def test_the_machines_noise_is_no_pause(slow_share, stalls):
    cases = [*OWN, *(info(f"a.case_{number}") for number in range(30))]
    machine = Machine(slow_share=slow_share, stalls_a_second=stalls)
    rows = measure(cases, machine, **FAST)[0].rows
    assert [row.id for row in rows if row.pause_ns or row.sustained_ns != row.overhead_ns] == []
    assert {row.verdict for row in rows} == {"within"}


def test_a_pause_is_counted_on_a_machine_that_stalls_too():
    machine = Machine(pause=lambda *_: (10e6, 5_000), stalls_a_second=150)
    (row,) = measure(OWN, machine, **FAST)[0].rows
    assert (row.sustained_ns, row.verdict) == (pytest.approx(2240, rel=0.2), "over")


def test_long_stalls_in_only_some_rounds_withhold_a_within():
    machine = Machine(pause=lambda _, worker: worker % 2 and (1e9, 200_000))
    (row,) = measure(OWN, machine)[0].rows
    assert (row.verdict, "in some rounds only" in row.reason) == ("inconclusive", True)


def test_a_baselines_own_pauses_are_taken_off():
    cases = [
        info(f"own.{n}", twin=None, from_user=True, baseline=b)
        for n, b in [("a", None), ("b", "own.a")]
    ]
    row = measure(cases, Machine(pause=lambda *_: (10e6, 5_000)))[0].rows[1]
    assert (abs(row.sustained_ns) < 100, row.verdict) == (True, "within")


def test_compare_and_check_judge_by_the_sustained_overhead_and_show_both(cli):
    files = "a-cpp.json", save("a", Machine(pause=lambda *_: (10e6, 5_000), slow_share=0))
    done = cli("compare", *files, "--check")
    assert (done.status, done.err) == (1, "check failed: 1 of 1 over the target\n")
    assert re.search(r"24\d ns .* 2\.2\d µs .* over", done.out)
    assert re.search("pauses for 10.0 ms about once in (4,9|5,0|5,1)00 iterations", done.out)
    cli("report", *files, "-o", "page.html")
    assert "and up to 2.2" in Path("page.html").read_text()


def test_released_files_have_no_such_figures(cli):
    files = DATA / "format1-cpp.json", DATA / "format1-python.json"
    rows = cli("compare", *files, "--format", "json").rows.values()
    assert {row[key] for row in rows for key in ("sustained_ns", "relative")} == {None}
    assert "widened for drift" in cli("diff", files[1], files[1]).out


@pytest.mark.parametrize("ns", [5000, 250])
def test_a_twins_tiny_pauses_do_not_make_pythons_noise_count(ns):
    class Uneven(Machine):
        def elapse(self, arm, loops, ns):
            longer = 2 if arm.language == "cpp" else 1.15 if arm.variant != "control" else 1
            return super().elapse(arm, loops, ns * self.random.choice([1, longer]))

    (row,) = measure(OWN, Uneven(ns=ns, slow_share=0))[0].rows
    assert (row.sustained_ns, row.reason) == (row.overhead_ns, None)


@pytest.mark.parametrize("loops", [4_000, 40_000])
def test_pauses_that_long_values_hold_are_not_counted_twice(loops):
    machine = Machine(pause=lambda *_: (2e6, 4_000), slow_share=0)
    (row,) = measure(OWN, machine, loops=loops, **FAST)[0].rows
    assert (row.sustained_ns, row.verdict) == (pytest.approx(740, rel=0.05), "within")


def test_a_pause_is_seen_in_a_slow_case_that_does_not_follow_the_reference():
    class SlowCase(Machine):
        def elapse(self, arm, loops, ns):
            slowed = super().elapse(arm, loops, ns)
            return slowed if arm.variant == "control" else slowed + 10_000 * loops

    machine = SlowCase(pause=lambda *_: (50e6, 30_000))
    (row,) = measure(OWN, machine, **FAST)[0].rows
    assert (row.sustained_ns, row.verdict) == (pytest.approx(240 + 1667, rel=0.1), "over")


def test_a_steady_case_is_set_against_its_baselines_sustained_cost():
    cases = [
        info("own.a", twin=None, from_user=True),
        info("own.b", twin=None, from_user=True, baseline="own.a"),
    ]
    row = measure(cases, Machine(pause=lambda arm, _: arm.case == "own.a" and (10e6, 5_000)))[
        0
    ].rows[1]
    assert (row.sustained_ns, row.pause_ns) == (pytest.approx(-2000, rel=0.1), None)


def test_too_few_rounds_give_no_sustained_figure():
    assert measure(OWN, Machine(), rounds=2)[0].rows[0].sustained_ns is None
