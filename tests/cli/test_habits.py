"""The flags that users know from pyperf."""

from pathlib import Path

import pyperf
import pytest

from cuda_overhead.cli.parser import parse
from fakes import foreign

RUN = ("run", "--driver", "host", "-q", "-n", "2", "-b", "event_record", "--format", "json")


@pytest.mark.parametrize(("text", "seconds"), [("0.1", 0.1), ("1e-2", 0.01), ("5ms", 0.005)])
def test_a_least_time_is_in_seconds_or_has_a_unit(text, seconds):
    assert parse(["run", "--min-time", text])[1].effort.min_time == pytest.approx(seconds)


def test_a_least_time_sets_the_loops(cli):
    loops = []
    for seconds in ("0.00001", "0.05"):
        assert cli(*RUN, "-p", "1", "--min-time", seconds).status == 0
        loops.append(pyperf.Benchmark.load("results-python.json").get_loops())
    assert loops[1] > 50 * loops[0]
    assert cli(*RUN, "--min-time", "0").status == 2


def test_the_whole_environment_is_copied_only_on_request(smoke):
    Path("own.py").write_text(
        "import os\nfrom cuda_overhead import case\n"
        "@case\ndef mine(bench):\n    os.environ['OWN']\n    list(bench.loop())\n"
    )
    statuses = [smoke("--cases=own.py", *flags, OWN=1).status for flags in ([], ["--copy-env"])]
    assert statuses == [3, 0]


@pytest.mark.parametrize(
    ("given", "files"),
    [
        ("results-python.json", ["results-cpp.json", "results-python.json"]),
        ("all.json.gz", ["all.cpp.json.gz", "all.json.gz"]),
    ],
)
def test_appended_runs_stay_paired(cli, given, files):
    assert cli(*RUN, "-p", "4", "--append", given).status == 0
    first = pyperf.Benchmark.load(files[1]).get_runs()
    assert cli(*RUN, "-p", "4", "--append", given, "-b", "device_get").status == 0
    runs = pyperf.BenchmarkSuite.load(files[1]).get_benchmark("event.event_record").get_runs()
    assert [(r.values, r.warmups) for r in runs[:4]] == [(r.values, r.warmups) for r in first]
    done = cli("compare", *files, "--format", "json")
    assert (done.json["paired"], len(runs), len(done.rows)) == (True, 8, 2)
    assert done.rows["event.event_record"]["low_ns"] is not None
    assert sorted(path.name for path in Path().glob("*.json*") if path.suffix != ".bak") == files


def test_one_side_is_appended_beside_its_output(cli):
    for _ in range(2):
        assert cli(*RUN, "-p1", "--side=cpp", "--append=all.json", "-o", "last.json").status == 0
    assert [pyperf.Benchmark.load(name).get_nrun() for name in ("all.json", "last.json")] == [2, 1]


def test_a_file_of_another_setting_is_refused_and_kept(cli):
    Path("nvidia.json").write_text(foreign({"event.event_record": [[1e-6]]}))
    cli(*RUN, "-p", "1")
    text = Path("results-python.json").read_text()
    Path("edited.json").write_text(text.replace('"source_hash":"', '"source_hash":"0'))
    Path("older.json").write_text(text.replace('bindings_version":"', 'bindings_version":"0'))
    for name, cause in [
        ("nvidia.json", "another harness"),
        ("results-cpp.json", "its side is cpp"),
        ("edited.json", "has changed"),
        ("older.json", "its cuda_bindings_version"),
    ]:
        before = Path(name).read_bytes()
        done = cli(*RUN, "--side", "python", "--append", name)
        assert (done.status, cause in done.err, Path(name).read_bytes()) == (2, True, before)


def test_either_file_of_an_appended_pair_leads_to_the_other(cli):
    for name in ("all.json", "all.cpp.json"):
        assert cli(*RUN, "-p", "4", "--append", name).status == 0
    assert {path.name for path in Path().glob("*.json")} == {"all.json", "all.cpp.json"}
    for name in ("all.json", "all.cpp.json"):
        cli("report", name, "-o", "page.html")
        assert "in 1 of 1 cases" in Path("page.html").read_text()


def test_a_smoke_test_is_not_appended_to_real_rounds(cli):
    cli(*RUN, "-p", "1", "--append", "all.json")
    done = cli(*RUN, "--debug-single-value", "--append", "all.json")
    assert (done.status, "smoke test" in done.err) == (2, True)
