"""Which cases are watched, in which rounds, and what a watch runs."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from cuda_overhead.bench.model import Form
from cuda_overhead.bench.protocol import Calibrate
from cuda_overhead.bench.results.read import load
from cuda_overhead.bench.results.write import to_json
from fakes import FakeWorkers, info, measure
from machine import FAST, OWN, Machine, SlowAtFirst

BUILT_IN = [info(f"a.case_{number}") for number in range(5)]


def watches(result):
    return [sum(bool(r.watch) for r in series.rounds) for series in result.series.values()]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_steady_built_in_case_is_watched_once(workers):
    class Counting(Machine):
        def _watch(self, watch, piece):
            watched.append(piece.arm.case)
            return super()._watch(watch, piece)

    watched = []
    measure(BUILT_IN, Counting(slow_share=0), glancing_workers=workers)
    assert sorted(watched) == [case.id for case in BUILT_IN]


@pytest.mark.parametrize("effort", [FAST, {}])
@pytest.mark.parametrize("pause", [(10e6, 5_000), (100e6, 20_000), (300e6, 230_000)])
def test_a_built_in_cases_pause_is_in_its_verdict_and_its_files(cli, pause, effort):
    machine = Machine(pause=lambda arm, _: arm.case == "a.case_3" and pause)
    found, results = measure(BUILT_IN, machine, glancing_workers=2, **effort)
    assert [row.id for row in found.rows if row.pause_ns] == ["a.case_3"]
    row = found.rows[3]
    assert row.sustained_ns == pytest.approx(240 + pause[0] / pause[1], rel=0.1)
    assert row.verdict != "within"
    every = [series for result in results.values() for series in result.series.values()]
    assert len({sum(len(r.values) for r in series.rounds) for series in every}) == 1
    for language, result in results.items():
        Path(language).write_bytes(to_json(result))
    again = cli("compare", "cpp", "python", "--format", "json").rows["a.case_3"]
    assert (again["sustained_ns"], again["verdict"]) == (row.sustained_ns, row.verdict)


@pytest.mark.parametrize(("stalled", "more"), [({10}, 1), ({10, 11}, 2), ({10, 11, 12}, 4)])
def test_stalls_in_the_first_watches_lead_only_to_more_watches(stalled, more):
    def stall(arm, worker):  # the tenth worker glances
        return arm.variant == "watch" and worker in stalled and (20e6, 100_000)

    found, results = measure(BUILT_IN[:1], Machine(pause=stall, slow_share=0), **FAST)
    (row,) = found.rows
    assert (row.sustained_ns, row.pause_ns, row.verdict) == (row.overhead_ns, None, "within")
    assert watches(results["python"]) == [more]


@pytest.mark.parametrize("cases", [BUILT_IN[:1], OWN])
@pytest.mark.parametrize("slow_workers", [0, 4, 12, 18])
def test_a_pause_59_ms_apart_is_seen_however_long_the_machine_was_slow(cases, slow_workers):
    machine = SlowAtFirst(slow_workers, pause=lambda *_: (400e6, 236_000))
    (row,) = measure(cases, machine)[0].rows
    assert row.overhead_ns == pytest.approx(240, rel=0.05)
    assert row.sustained_ns == pytest.approx(240 + 400e6 / 236_000, rel=0.1)
    assert row.verdict != "within"


def test_a_pause_is_seen_if_the_machine_is_fast_only_in_the_middle_of_a_run():
    class FastBriefly(SlowAtFirst):
        def elapse(self, arm, loops, ns):
            return Machine.elapse(self, arm, loops, ns * (1 if 8 < self.started < 14 else 2))

    (row,) = measure(BUILT_IN[:1], FastBriefly(0, pause=lambda *_: (400e6, 236_000)))[0].rows
    assert row.sustained_ns == pytest.approx(240 + 400e6 / 236_000, rel=0.1)


@pytest.mark.parametrize(("slow_workers", "glances"), [(0, 0), (12, 1)])
def test_a_steady_case_with_short_watches_costs_one_glance_more(slow_workers, glances):
    measure(OWN, machine := SlowAtFirst(slow_workers))
    assert machine.started == 21 + glances


def test_a_pause_of_the_drivers_own_is_in_the_twin_too_and_cancels():
    class Driver(Machine):
        def elapse(self, arm, loops, ns):
            before = self.done[key := (self.started, arm.language, arm.case)]
            self.done[key] += loops * (arm.variant != "control")
            return ns + 100e6 * (self.done[key] // 20_000 - before // 20_000)

    (row,) = measure(BUILT_IN[:1], Driver(), **FAST)[0].rows
    assert row.sustained_ns == pytest.approx(240, abs=10)


def test_a_case_that_fails_in_its_glance_is_dropped_and_the_rest_go_on():
    def cost(arm, _):
        return None if (arm.case, arm.variant) == ("a.case_1", "watch") else 100

    rows = measure(BUILT_IN, FakeWorkers(cost), glancing_workers=2, **FAST)[0].rows
    assert [row.verdict for row in rows] == ["within", "failed", *["within"] * 3]


@pytest.mark.parametrize(("effort", "loops"), [({}, 2**14), ({"loops": 50_000}, 50_000)])
def test_a_quick_twins_slices_are_cut_short_unless_the_count_is_given(effort, loops):
    (machine := Machine(ns=20)).loops = 200_000
    (series,) = measure(BUILT_IN[:1], machine, rounds=1, **effort)[1]["cpp"].series.values()
    assert series.rounds[0].loops == loops


def test_a_pause_in_the_bindings_gets_a_built_in_case_and_its_twin_watched(cli):
    Path("own.py").write_text(
        "import itertools, time\nfrom cuda.bindings import driver\n"
        "from cuda_overhead import case\n"
        "record, calls = driver.cuEventRecord, itertools.count(1)\n"
        "def pausing(event, stream):\n"
        "    if next(calls) % 20_000 == 0:\n        time.sleep(0.1)\n"
        "    return record(event, stream)\n"
        "driver.cuEventRecord = pausing\n"
        "@case\ndef unused(bench):\n    list(bench.loop())\n"
    )
    flags = "--driver=host", "--cases=own.py", "-b", "event.event_record", "-p4", "--format=json"
    assert cli("run", *flags).rows["event.event_record"]["pause_ns"]
    assert [watches(load(Path(f"results-{side}.json"))) for side in ("python", "cpp")] == [[4], [2]]


def test_slices_in_small_batches_are_as_long_as_the_others_and_so_hold_the_same_pauses():
    class Drained(Machine):
        def request(self, request):
            is_small = isinstance(request, Calibrate) and request.arm.variant == "small_batches"
            return 200 if is_small else super().request(request)

    cases = [info("own.x", batch=32, small_batch=8, from_user=True)]
    (row,) = measure(cases, Drained(pause=lambda *_: (600e3, 500), slow_share=0))[0].rows
    assert (row.verdict, row.reason) == ("over", None)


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


def test_the_collector_runs_in_workers(smoke):
    Path("own.py").write_text(
        "import gc\nfrom cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    assert gc.isenabled() and not gc.get_freeze_count()\n    list(bench.loop())\n"
    )
    assert smoke("--cases=own.py").status == 0


def test_a_watch_does_not_pay_for_collecting_the_workers_imports(cli):
    Path("own.py").write_text(
        "import gc, itertools\nfrom cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    if isinstance(loop := bench.loop(), itertools.chain):\n"
        "        before = gc.get_stats()[2]\n"
        "        for _ in range(300_000):\n"
        "            cycle = []\n            cycle.append(cycle)\n"
        "        print(gc.get_stats()[2] != before, file=open('full', 'a'))\n"
        "    list(loop)\n"
    )
    assert cli("run", "--driver=host", "--cases=own.py", "-b", "mine", "-p", "3").status == 0
    assert Path("full").read_text().split()[:3] == ["False"] * 3  # a glance may follow


def test_a_watch_is_one_loop_of_the_case(cli):
    Path("own.py").write_text(
        "from cuda_overhead import case\n@case\ndef mine(bench):\n"
        "    count = sum(1 for _ in bench.loop())\n    print(count, file=open('counts', 'a'))\n"
    )
    assert cli("run", "--driver=host", "--cases=own.py", "-p1", "-n1").status == 0
    (round_,) = load(Path("results-python.json")).series[Form("own.mine")].rounds
    assert len(round_.watch) >= 8
    assert int(Path("counts").read_text().split()[-1]) == len(round_.watch) * round_.watch_loops


def test_a_watch_in_a_slow_round_is_sized_by_the_best_speed_of_the_run():
    class Noting(FakeWorkers):
        def _watch(self, watch, piece):
            speeds.append(watch.quickest_ns[piece.arm])
            return super()._watch(watch, piece)

    speeds = []
    measure(OWN, Noting(lambda _, worker: 250 if worker == 2 else 425), **FAST)
    assert speeds == [250] * 8
