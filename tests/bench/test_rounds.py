"""Scheduling and bookkeeping, with a fake worker."""

from collections import defaultdict

import pytest

from cuda_overhead.bench.engine import StopRule, net_seconds
from cuda_overhead.bench.engine.schedule import Effort, Group, Schedule
from cuda_overhead.bench.model import REFERENCE, ArmId, Form, Timing
from cuda_overhead.bench.protocol import Calibrate
from cuda_overhead.bench.worker.calibration import calibrate
from cuda_overhead.output.progress import Messages
from cuda_overhead.support.progress import SILENT
from fakes import BATCH_COST, FakeWorkers, info, measure


def test_the_cost_of_batches_is_taken_off():
    workers = FakeWorkers(lambda arm, _: 10 if arm.language == "cpp" else 510, {"a.x": 32})
    found, results = measure([info("a.x", batch=32)], workers)
    assert (found.rows[0].cpp_ns, found.rows[0].overhead_ns) == pytest.approx((10, 500))
    assert results["cpp"].metadata["batch_cost_ns"] == BATCH_COST
    assert workers.started == 22  # one calibrates, one glances, and one for each round


def test_slow_rounds_do_not_move_the_quiet_cost():
    workers = FakeWorkers(
        lambda arm, n: (10 if arm.language == "cpp" else 810) * (2 if n % 2 else 1)
    )
    (row,) = measure([info("a.x")], workers)[0].rows
    assert (row.overhead_ns, row.verdict) == (pytest.approx(800), "within")


def test_a_noisy_machine_is_inconclusive_and_says_what_to_do():
    workers = FakeWorkers(lambda arm, n: 10 if arm.language == "cpp" else 700 if n < 4 else 1500)
    (row,) = measure([info("a.x")], workers)[0].rows
    assert row.verdict == "inconclusive"
    assert "too noisy" in row.reason
    assert "pyperf system tune" in row.reason


def test_a_late_failure_drops_the_case_and_keeps_the_rest():
    workers = FakeWorkers(lambda arm, n: None if arm.case == "a.bad" and n == 9 else 100)
    found, results = measure([info("a.bad"), info("a.good")], workers)
    assert [(row.verdict, row.python_ns is None) for row in found.rows] == [
        ("failed", True),
        ("within", False),
    ]
    assert len(results["python"].series[Form("a.good")].rounds) == 20


def test_routes_share_one_twin():
    costs = {"bindings": 300, "capi": 30}
    workers = FakeWorkers(lambda arm, _: 10 if arm.language == "cpp" else costs[arm.route])
    found, results = measure([info("a.x"), info("a.x", route="capi")], workers)
    assert [(row.id, row.via, round(row.overhead_ns)) for row in found.rows] == [
        ("a.x", "bindings", 290),
        ("a.x", "capi", 20),
    ]
    assert list(results["cpp"].series) == [Form("a.x")]


def test_a_python_baseline_is_taken_off():
    workers = FakeWorkers(lambda arm, _: {"a.base": 200, "a.own": 1700}[arm.case])
    cases = [info("a.base", twin=None), info("a.own", twin=None, baseline="a.base")]
    row = measure(cases, workers)[0].rows[1]
    assert (row.baseline, row.cpp_ns, row.verdict) == ("a.base", None, "over")
    assert (row.baseline_ns, row.overhead_ns) == pytest.approx((200, 1500))


@pytest.mark.parametrize(("cost", "warned"), [(5000, True), (1600, False)])
def test_time_that_grows_with_the_batch_is_the_gpus(cost, warned):
    costs = {"usual": cost, "watch": cost, "small_batches": 1500}
    workers = FakeWorkers(lambda arm, _: 10 if arm.language == "cpp" else costs[arm.variant])
    found, _ = measure([info("a.x", batch=64, small_batch=8, from_user=True)], workers)
    assert any("the GPU is being timed" in text for text in found.warnings) == warned
    assert [row.verdict for row in found.rows] == ["inconclusive" if warned else "over"]


def test_a_round_warms_first_shuffles_and_keeps_pairs_together():
    groups = [Group((ArmId(name, language="cpp"), ArmId(name)), name == "s") for name in "abcs"]
    loops = {arm: 32 for group in groups for arm in group.arms}
    steps = (schedule := Schedule(groups, Effort())).round(0, loops)
    assert [step.warmup for step in steps] == [True] * 8 + [False] * (3 * 20 + 4)
    pairs = list(zip(steps[::2], steps[1::2], strict=True))
    assert all(first.arm.case == second.arm.case for first, second in pairs)
    assert {first.arm.language for first, _ in pairs} == {"cpp", "python"}
    assert steps == schedule.round(0, loops) != schedule.round(1, loops)


@pytest.mark.parametrize(
    ("cost", "drain", "batch", "loops"),
    [(100, 0, None, 10_000), (100, 0, 32, 9984), (100, 900, 32, 992), (10**7, 0, None, 1)],
)
def test_calibration_fills_a_slice_with_whole_batches(cost, drain, batch, loops):
    wanted = Calibrate(ArmId("a"), 0, 1e6, 0)
    assert calibrate(lambda count: Timing(count * cost, count * drain, 1), batch, wanted) == loops


def test_a_log_gets_plain_lines_with_the_time_left(capsys):
    ticks = iter([0, 3, 6])
    messages = Messages(clock=lambda: next(ticks))
    messages.begin(2, "round")
    messages.advance()
    messages.advance()
    assert capsys.readouterr().err == "round 1/2, 3 s left\nround 2/2\n"


def test_a_call_too_quick_to_show_in_single_batches_is_not_given_the_clocks_cost():
    assert net_seconds(39_900, 1000, 40, 1000) < 1e-9


def test_a_least_time_is_reached():
    loops = calibrate(
        lambda count: Timing(count * 100, 0, 1), 32, Calibrate(ArmId("a"), 0, 1e6, 5e6)
    )
    assert (loops % 32, 5e6 <= loops * 100 < 1e7) == (0, True)


def test_a_reference_goes_before_each_visit():
    schedule = Schedule([Group((ArmId("a"),))], Effort(values=2), reference=REFERENCE)
    assert [piece.arm for piece in schedule.round(0, defaultdict(lambda: 8))] == [
        REFERENCE,
        ArmId("a"),
    ] * 3


@pytest.mark.parametrize(("budget", "looks"), [(1e9, 6), (0, 1)])
def test_all_looks_together_spend_the_error_of_one(budget, looks):
    shares = []
    stop = StopRule(lambda share: shares.append(share) or [Form("a")], budget, lambda: 0)
    assert len(list(stop.rounds(16, SILENT))) == (120 if budget else 16)
    assert (len(shares), sum(shares)) == (looks, pytest.approx(1))
