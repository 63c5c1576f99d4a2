import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.stats import constants
from cuda_overhead.stats.constants import DRIFT, LEAST_NS, QUIET_QUANTILE, UNPAIRED_DRIFT
from cuda_overhead.stats.estimate import Estimate, estimate, quiet_cost
from cuda_overhead.stats.interval import change_between_runs, median_interval, resampled_quantiles
from cuda_overhead.stats.verdict import judge
from cuda_overhead.support.units import format_ns, parse_ns
from fakes import in_rounds, series

rounds = st.lists(st.lists(st.floats(1, 1e6), min_size=1, max_size=5), min_size=8, max_size=8)


@pytest.mark.parametrize(
    ("cpp", "interval", "calls", "verdict", "reason"),
    [
        (5, (900, 999), 1, "within", None),
        (5, (1001, 1100), 1, "over", None),
        (5, (980, 1020), 1, "inconclusive", "too close"),
        (5, (500, 1500), 1, "inconclusive", "too noisy"),
        (5, (900, 999), 2, "within", None),
        (5, (1200, 1300), 2, "inconclusive", "can hide"),
        (5, (2001, 2100), 2, "over", None),
        (5, None, 1, "inconclusive", "8 rounds"),
        (1e7, (-500, 500), 1, "inconclusive", "too long"),
        (1e7, (5e4, 6e4), 1, "inconclusive", "too long"),
        (1e7, (1e6, 2e6), 1, "over", None),
    ],
)
def test_verdicts(cpp, interval, calls, verdict, reason):
    found = judge(Estimate(cpp, cpp + np.mean(interval or 0), interval), calls, 1000)
    assert found.name == verdict
    assert reason in found.reason if reason else found.reason is None


def test_drift_widens_by_the_overhead_or_by_both_times():
    cpp, python = series(1000, rounds=8), series(1500, rounds=8)
    paired, unpaired = DRIFT * 500, UNPAIRED_DRIFT * 2500
    assert estimate(cpp, python, True).interval == pytest.approx((500 - paired, 500 + paired))
    assert estimate(cpp, python, False).interval == pytest.approx((500 - unpaired, 500 + unpaired))
    assert estimate(series(1000, rounds=7), python, True).interval is None


@given(rounds)
def test_weighted_resampling_equals_the_plain_kind(values):
    draws = np.random.default_rng(0).multinomial(8, [1 / 8] * 8, size=20)
    plain = [
        quiet_cost([v for part, n in zip(values, draw, strict=True) for v in part * n])
        for draw in draws
    ]
    assert resampled_quantiles(values, 0, QUIET_QUANTILE)[:20] == pytest.approx(plain)


@given(rounds.map(in_rounds), rounds.map(in_rounds), st.booleans())
def test_an_interval_holds_its_estimate_and_repeats(cpp, python, paired):
    found = estimate(cpp, python, paired)
    assert found.interval[0] < found.overhead_ns < found.interval[1]
    assert found == estimate(cpp, python, paired)


@given(rounds, st.floats(0, 1e4))
def test_pairing_cancels_what_both_sides_share(cpp, delay):
    python = [[value + delay for value in part] for part in cpp]
    allowance = max(DRIFT * delay, LEAST_NS)
    found = estimate(in_rounds(cpp), in_rounds(python), True)
    assert found.interval == pytest.approx((delay - allowance, delay + allowance), abs=1e-6)


def test_the_sign_tests_interval_widens_with_the_number_that_hold_together():
    assert median_interval(range(20)) == (5, 14)  # the sign test's table gives the 6th value
    assert median_interval(range(20), 45) == (2, 17)
    assert median_interval(range(10), 45) is None


@pytest.mark.parametrize("as_timed", [1.0, 1.09])
def test_neither_work_nor_a_wait_changes_with_the_machines_speed(as_timed):
    low, high = change_between_runs([as_timed], reference_ratio=1.09)
    assert low < 0 < high


@given(rounds.map(in_rounds), rounds.map(in_rounds))
def test_swapping_the_sides_mirrors_the_interval(cpp, python):
    low, high = estimate(cpp, python, True).interval
    assert estimate(python, cpp, True).interval == pytest.approx((-high, -low), abs=1e-6)


def test_the_manual_lists_every_constant_with_its_value():
    page = (Path(__file__).parents[2] / "docs" / "method.md").read_text()
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d.,]+) \|", page, re.MULTILINE)
    listed = {name: float(value.replace(",", "")) for name, value in rows}
    assert listed == {name: value for name, value in vars(constants).items() if name.isupper()}


@pytest.mark.parametrize("text", ["1us", "1 µs", "1000ns", "0.001MS", "1e-6s"])
def test_durations(text):
    assert parse_ns(text) == 1000


def test_rounding_never_shows_four_digits():
    assert [format_ns(ns) for ns in (999.4, 999.6, 99.96)] == ["999 ns", "1.00 µs", "100 ns"]
