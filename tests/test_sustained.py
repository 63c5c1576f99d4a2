"""Recurring costs and the machine's state, on a simulated machine."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from cuda_overhead.commands.diff.by_instructions import weigh_counts
from cuda_overhead.commands.diff.by_time import time_both
from cuda_overhead.commands.diff.pair import Pair, Patience
from cuda_overhead.commands.diff.saved import saved_changes
from cuda_overhead.environments.installs import Environment
from cuda_overhead.model import ROLES, SILENT, ArmId, Form, Launch, Round, Series
from cuda_overhead.protocol import Calibrate, Setup
from cuda_overhead.results.read import load
from cuda_overhead.results.write import to_json
from cuda_overhead.stats.change import build_change
from cuda_overhead.stats.relative import Ratios
from fakes import FakeWorkers, info, measure

FAST = {"rounds": 8, "values": 5}
OWN = [info("own.x", from_user=True)]
DATA = Path(__file__).with_name("data")


class Machine(FakeWorkers):
    """It is slow for a share of its time, in spells of some milliseconds, and may stall."""

    loops = 800

    def __init__(self, ns=250, pause=None, slow_share=0.5, stalls_a_second=0, seed=0):
        super().__init__(lambda arm, _: 10 if arm.language == "cpp" else ns)
        self.pause = pause or (lambda arm, worker: None)
        self.slow_share, self.stalls_a_second = slow_share, stalls_a_second
        self.random, self.done, self.state = (
            random.Random(seed),
            Counter(),
            1.7 if slow_share == 1 else 1,
        )

    def elapse(self, arm, loops, ns):
        if self.random.random() < ns / 5e6:
            self.state = 1.7 if self.random.random() < self.slow_share else 1
        ns *= self.state * self.random.uniform(1, 1.03)
        ns += 3e6 * (self.random.random() < self.stalls_a_second * ns / 1e9)
        is_own = arm.language == "python" and arm.variant != "control"
        if is_own and (pause := self.pause(arm, self.started)):
            before = self.done[key := (self.started, arm.form, arm.environment)]
            self.done[key] += loops
            ns += pause[0] * ((before + loops) // pause[1] - before // pause[1])
        return round(ns)


def save(name, machine, cases=OWN, **metadata):
    for language, result in measure(cases, machine, **FAST)[1].items():
        result.metadata.update(metadata)
        Path(f"{name}-{language}.json").write_bytes(to_json(result))
    return f"{name}-python.json"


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


def test_slices_in_small_batches_are_as_long_as_the_others_and_so_hold_the_same_pauses():
    class Drained(Machine):
        def request(self, request):
            is_small = isinstance(request, Calibrate) and request.arm.variant == "small_batches"
            return 200 if is_small else super().request(request)

    cases = [info("own.x", batch=32, small_batch=8, from_user=True)]
    (row,) = measure(cases, Drained(pause=lambda *_: (600e3, 500), slow_share=0))[0].rows
    assert (row.verdict, row.reason) == ("over", None)


def test_a_rare_pause_that_widens_the_interval_is_not_blamed_on_the_machine():
    (row,) = measure(OWN, Machine(pause=lambda *_: (75e6, 100_000), slow_share=0))[0].rows
    assert (row.verdict, "Raise --min-time" in row.reason) == ("inconclusive", True)


def test_a_saved_diffs_change_is_that_between_the_sustained_figures(cli):
    machines = (Machine(pause=lambda *_: (600e3, 1000), seed=seed) for seed in (0, 1))
    row = cli("diff", *map(save, "ab", machines), "--format", "json").rows["own.x"]
    assert row["change"] == pytest.approx(row["head_sustained"] / row["base_sustained"] - 1)
    assert row["low"] < 0 < row["high"]


def test_relative_leaves_pauses_out_where_few_slices_are_quiet_and_fast():
    def slices(number):
        values = [250e-9] + [900e-9] * 3
        return Round(tuple(values), number, references=(100e-9 if number < 3 else 120e-9,) * 4)

    assert Ratios(Series(tuple(map(slices, range(10))))).cost() < 2.6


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


@pytest.mark.parametrize(
    ("roles", "verdict"), [(["head"], "slower"), (["base"], "faster"), (ROLES, "same")]
)
def test_a_live_diff_sees_pauses(roles, verdict):
    machine = Machine(pause=lambda arm, _: arm.environment in roles and (10e6, 5_000))
    pair = Pair([Environment(Launch())] * 2, OWN, Setup("fast"), machine)
    ((form, (evidence, _)),) = time_both(pair, Patience(budget_seconds=0), SILENT).items()
    row = build_change(form, evidence, 0.05)
    assert (row.verdict, row.pauses.count("pauses for 10.")) == (verdict, len(roles))


@pytest.mark.parametrize(("roles", "watched"), [((), 6), (("head",), 16)])
def test_a_live_diff_stops_watching_a_case_that_is_steady_in_both(roles, watched):
    machine = Machine(pause=lambda arm, _: arm.environment in roles and (10e6, 5_000))
    pair = Pair([Environment(Launch())] * 2, OWN, Setup("fast"), machine)
    ((_, times),) = time_both(pair, Patience(budget_seconds=0), SILENT).values()
    assert sum(bool(each.watch) for each in times["base", "python"].rounds) == watched


def test_a_saved_diff_sees_pauses(cli):
    files = save("a", Machine()), save("b", Machine(pause=lambda *_: (2e6, 5_000)))
    row = cli("diff", *files, "--format", "json").rows["own.x"]
    assert (row["verdict"], row["head_sustained"]) == ("slower", pytest.approx(650, rel=0.1))
    assert "in HEAD it pauses for 2.0" in cli("diff", *files).out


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


def test_released_files_have_no_such_figures(cli):
    files = DATA / "format1-cpp.json", DATA / "format1-python.json"
    rows = cli("compare", *files, "--format", "json").rows.values()
    assert {row[key] for row in rows for key in ("sustained_ns", "relative")} == {None}
    assert "widened for drift" in cli("diff", files[1], files[1]).out


def test_references_and_watches_are_read_back_or_refused(cli):
    written = measure(OWN, Machine(), **FAST)[1]["python"]
    (path := Path("p.json")).write_bytes(to_json(written))
    assert [replace(r, date=None) for r in load(path).series[Form("own.x")].rounds] == [
        replace(r, date=None) for r in written.series[Form("own.x")].rounds
    ]
    document = json.loads(path.read_text())
    document["benchmarks"][0]["runs"][0]["metadata"]["reference_slices"] = "1 nan"
    path.write_text(json.dumps(document))
    assert "reference_slices are damaged" in cli("compare", path, path).err


def test_an_instruction_counts_interval_follows_its_tries():
    def width(base):
        counts = {
            ArmId("a.x", environment="base"): base,
            ArmId("a.x", environment="head"): [2000] * 5,
        }
        low, high = weigh_counts(info("a.x"), counts, False).interval
        return high - low

    assert (width([2000] * 5), width([1980, 1980, 2000, 2020, 2020])) == pytest.approx(
        (0.001, 0.0258), abs=1e-4
    )


def test_the_collector_runs_in_workers(smoke):
    Path("own.py").write_text(
        "import gc\nfrom cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    assert gc.isenabled() and not gc.get_freeze_count()\n    list(bench.loop())\n"
    )
    assert smoke("--cases=own.py").status == 0


@pytest.mark.parametrize("ns", [5000, 250])
def test_a_twins_tiny_pauses_do_not_make_pythons_noise_count(ns):
    class Uneven(Machine):
        def elapse(self, arm, loops, ns):
            longer = 2 if arm.language == "cpp" else 1.15 if arm.variant != "control" else 1
            return super().elapse(arm, loops, ns * self.random.choice([1, longer]))

    (row,) = measure(OWN, Uneven(ns=ns, slow_share=0))[0].rows
    assert (row.sustained_ns, row.reason) == (row.overhead_ns, None)


def test_a_watch_does_not_pay_for_collecting_the_workers_imports(cli):
    Path("own.py").write_text(
        "import gc, itertools, pathlib\nfrom cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    if isinstance(loop := bench.loop(), itertools.chain):\n"
        "        before = gc.get_stats()[2]\n"
        "        for _ in range(300_000):\n"
        "            cycle = []\n            cycle.append(cycle)\n"
        "        pathlib.Path('full').write_text(str(gc.get_stats()[2] != before))\n"
        "    list(loop)\n"
    )
    assert cli("run", "--driver=host", "--cases=own.py", "-b", "mine", "-p", "3").status == 0
    assert Path("full").read_text() == "False"


@pytest.mark.parametrize("slow_share", [0.5, 0])
def test_a_case_that_waits_on_the_clock_is_not_faster_in_the_slow_state(cli, slow_share):
    class Waiting(Machine):
        def elapse(self, arm, loops, ns):
            slowed = super().elapse(arm, loops, ns)
            return slowed if arm.variant == "control" else ns

    files = save("a", Waiting(slow_share=slow_share)), save("b", Waiting(slow_share=1))
    row = cli("diff", *files, "--format", "json").rows["own.x"]
    assert (row["verdict"], row["low"] < 0 < row["high"]) == ("inconclusive", True)


def test_an_excess_on_either_side_of_the_least_share_is_no_large_change(cli):
    machines = (Machine(pause=lambda *_, ns=ns: (ns, 4000), slow_share=0) for ns in (130e3, 190e3))
    row = cli("diff", *map(save, "ab", machines), "--format", "json").rows["own.x"]
    assert (row["pauses"].count("pauses"), row["change"]) == (1, pytest.approx(0.05, abs=0.02))


@pytest.mark.parametrize("loops", [4_000, 40_000])
def test_pauses_that_long_values_hold_are_not_counted_twice(loops):
    machine = Machine(pause=lambda *_: (2e6, 4_000), slow_share=0)
    (row,) = measure(OWN, machine, loops=loops, **FAST)[0].rows
    assert (row.sustained_ns, row.verdict) == (pytest.approx(740, rel=0.05), "within")


def test_a_pause_is_seen_in_a_dear_case_that_does_not_follow_the_reference():
    class Dear(Machine):
        def elapse(self, arm, loops, ns):
            slowed = super().elapse(arm, loops, ns)
            return slowed if arm.variant == "control" else slowed + 10_000 * loops

    machine = Dear(pause=lambda *_: (50e6, 30_000))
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


def test_a_watch_is_one_loop_of_the_case(cli):
    Path("own.py").write_text(
        "from cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    count = sum(1 for _ in bench.loop())\n    print(count, file=open('counts', 'a'))\n"
    )
    assert cli("run", "--driver=host", "--cases=own.py", "-p1", "-n1").status == 0
    (round_,) = load(Path("results-python.json")).series[Form("own.mine")].rounds
    assert len(round_.watch) >= 8
    assert int(Path("counts").read_text().split()[-1]) == len(round_.watch) * round_.watch_loops


def test_the_quiet_cost_is_of_the_fast_state_even_where_that_is_rare(cli):
    cases = [info(f"a.case_{number}") for number in range(30)]
    found, results = measure(cases, Machine(slow_share=0.93))
    assert [row.overhead_ns for row in found.rows] == pytest.approx([240] * 30, rel=0.05)
    for language, result in results.items():
        Path(language).write_bytes(to_json(result))
    again = cli("compare", "cpp", "python", "--format", "json").rows.values()
    assert [row["overhead_ns"] for row in again] == [row.overhead_ns for row in found.rows]
