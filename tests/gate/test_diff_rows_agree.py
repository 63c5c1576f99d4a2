"""In every row of a diff, the change is that from BASE to HEAD, however the two were compared."""

import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda_overhead.bench.model import LANGUAGES, ROLES, ArmId, Form, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.diff.by_instructions import weigh_counts
from cuda_overhead.gate.diff.by_time import time_both, weigh
from cuda_overhead.gate.diff.change import build_change
from cuda_overhead.gate.diff.pair import Pair, StopCriteria
from cuda_overhead.gate.diff.saved import saved_changes
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import SILENT
from cuda_overhead.support.units import parse_ns
from fakes import in_rounds, info, measure
from machine import FAST, OWN, Machine, save

FORM = OWN[0].form
rounds = st.lists(st.lists(st.floats(1, 1e4), min_size=2, max_size=2), min_size=8, max_size=8)
tries = st.lists(st.integers(1, 10_000), min_size=5, max_size=5)
pauses = st.sampled_from([None, (2e6, 5_000), (150e3, 900), (100e6, 20_000)])
slow_shares = st.sampled_from([0, 0.5, 0.9, 1])
machines = st.builds(
    lambda ns, pause, slow_share: Machine(ns, lambda *_: pause, slow_share),
    st.integers(100, 2000),
    pauses,
    slow_shares,
)


def assert_agrees(row):
    assert row.head == pytest.approx(row.base * (1 + row.change))
    assert row.low - 1e-9 <= row.change <= row.high + 1e-9
    if row.pauses:
        assert (row.base_sustained, row.head_sustained) == (row.base, row.head)


@given(st.lists(rounds, min_size=4, max_size=4), st.booleans())
def test_any_live_times(values, shared_twin):
    keys = [(role, language) for role in ROLES for language in LANGUAGES]
    times = dict(zip(keys, map(in_rounds, values), strict=True))
    assert_agrees(build_change(FORM, weigh(times, shared_twin, 1), 0.05))


@settings(max_examples=10)
@given(pauses, pauses, slow_shares)
def test_a_live_diff_with_pauses(base, head, slow_share):
    by_role = {"base": base, "head": head}
    machine = Machine(pause=lambda arm, _: by_role[arm.environment], slow_share=slow_share)
    pair = Pair([Environment(Launch())] * 2, OWN, Setup("fast"), machine)
    evidence, _ = time_both(pair, StopCriteria(rounds=8, budget_seconds=0), SILENT)[FORM]
    assert_agrees(build_change(FORM, evidence, 0.05))


@settings(max_examples=20)
@given(machines, machines, st.booleans())
def test_saved_results(base, head, one_machine):
    results = [measure(OWN, machine, **FAST)[1]["python"] for machine in (base, head)]
    if not one_machine:
        results[1].metadata["machine_id"] = "other"
    assert_agrees(*saved_changes([FORM], results, 0.05))


@given(st.lists(tries, min_size=4, max_size=4), st.booleans())
def test_any_instruction_counts(values, shared_twin):
    arms = [ArmId("a.x", language=side, environment=role) for role in ROLES for side in LANGUAGES]
    found = weigh_counts(info("a.x"), dict(zip(arms, values, strict=True)), shared_twin)
    assert_agrees(build_change(Form("a.x"), found, 0.05))


@pytest.mark.parametrize("options", [{"slow_share": 1}, {"pause": lambda *_: (2e6, 5_000)}])
def test_every_format_shows_the_figures_that_agree(cli, options):
    files = save("a", Machine()), save("b", Machine(ns=400, **options))
    (row,) = csv.DictReader(io.StringIO(cli("diff", *files, "--format", "csv").out))
    assert float(row["head"]) / float(row["base"]) - 1 == pytest.approx(float(row["change"]))
    for format_ in ("table", "md"):
        text = re.sub(r"[*\\]", "", cli("diff", *files, "--format", format_).out)
        shown = re.search(r"([\d.]+ .s)[ |]+([\d.]+ .s)[ |]+([-+][\d.]+)%", text)
        base, head, percent = shown.groups()
        assert parse_ns(head) / parse_ns(base) == pytest.approx(1 + float(percent) / 100, rel=0.01)
