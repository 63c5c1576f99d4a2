import json
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.bench.census.survey import take_census
from cuda_overhead.bench.engine.schedule import Effort
from cuda_overhead.bench.model import Launch
from cuda_overhead.support.progress import SILENT
from cuda_overhead.support.tools import find_tool

ONCE = Effort(rounds=1, values=1, warmups=0, loops=2)


def test_nearly_every_function_is_timed_and_the_rest_have_reasons(python):
    entries = take_census([], 1000, ONCE, Launch(), SILENT).entries
    code = """
from cuda.bindings import driver
functions = [name for name, value in vars(driver).items() if not isinstance(value, type)]
print(sum(name[:2] == "cu" and name[2].isupper() for name in functions))
"""
    assert len(entries) == python(code)
    timed = [entry.overhead_ns for entry in entries if entry.overhead_ns is not None]
    assert len(timed) >= 0.97 * len(entries)
    assert timed == sorted(timed, reverse=True)
    assert all(entry.reason for entry in entries if entry.overhead_ns is None)


def test_the_filter_the_arguments_and_the_saved_file(cli):
    done = cli("census", "--filter", "eventrec", "-p", "1", "--format", "json", "-o", "out/c.json")
    rows = {row["name"]: row for row in done.json["functions"]}
    assert done.status == 0
    assert {"cuEventRecord", "cuEventRecordWithFlags"} <= rows.keys()
    assert rows["cuEventRecord"]["arguments"] == "CUevent(0x700000000000), CUstream(0x700000000000)"
    assert json.loads(Path("out/c.json").read_text()) == done.json
    assert cli("census", "--filter", "nonsense").status == 2


def test_a_crash_or_a_call_that_stops_short_loses_one_row(cli, tmp_path):
    Path("sitecustomize.py").write_text("""
import functools, os
from cuda.bindings import driver
driver.cuStreamQuery = functools.wraps(driver.cuStreamQuery)(lambda hStream: os._exit(9))
driver.cuEventQuery = functools.wraps(driver.cuEventQuery)(lambda hEvent: (driver.CUresult(0),))
""")
    filters = ["--filter", "cuStreamQuery", "--filter", "cuEventQuery", "--filter", "cuStreamSync"]
    done = cli("census", *filters, "-p", "1", "--format", "json", PYTHONPATH=tmp_path)
    rows = {row["name"]: row for row in done.json["functions"]}
    assert (done.status, rows["cuStreamQuery"]["verdict"]) == (3, "failed")
    assert rows["cuEventQuery"]["reason"] == "it returns without reaching the driver"
    assert rows["cuStreamSynchronize"]["overhead_ns"] is not None


def test_v2_has_a_census_of_its_own():
    entries = take_census([], 1000, ONCE, Launch(), SILENT, "v2").entries
    timed = {entry.name: entry.c_name for entry in entries if entry.overhead_ns is not None}
    assert len(entries) >= 519
    assert len(timed) >= 0.97 * len(entries)
    assert timed["mem_alloc_v2"] == "cuMemAlloc_v2"
    assert {entry.verdict for entry in entries} == {"inconclusive", "skipped"}


def test_a_v2_function_is_found_by_its_c_name_and_prices_no_trace(cli):
    flags = ("--filter", "cuEventQuery", "-p", "1", "--format", "json", "-o", "c.json")
    done = cli("census", "--via", "v2", *flags)
    assert [row["name"] for row in done.json["functions"]] == ["event_query"]
    assert "another route" in cli("trace", "read", "x.sqlite", "--costs", "c.json").err


def test_a_release_without_v2_is_skipped(cli, smoke, tmp_path):
    Path("sitecustomize.py").write_text("import sys; sys.modules['cuda.bindings._v2'] = None")
    done = cli("census", "--via", "v2", "--format", "json", PYTHONPATH=tmp_path)
    assert (done.status, done.json["functions"]) == (0, [])
    assert "lacks cuda.bindings._v2.driver" in done.json["reason"]
    done = smoke("--via", "v2", "-b", "event_record", PYTHONPATH=tmp_path)
    assert (done.status, done.rows["event.event_record"]["verdict"]) == (0, "skipped")
    assert not list(Path().glob("results*"))  # the twin alone would break up an earlier pair
    assert "lacks cuda.bindings._v2.driver" in done.rows["event.event_record"]["reason"]


@pytest.mark.valgrind
@pytest.mark.skipif(not find_tool("valgrind"), reason="needs valgrind")
def test_no_function_has_a_body_that_would_show_in_its_figure():
    script = Path(__file__).parents[2] / "scripts" / "host_body_costs.py"
    instructions = json.loads(subprocess.check_output([sys.executable, script]))
    assert len(instructions) > 500
    assert {name: count for name, count in instructions.items() if count > 80} == {}
