"""The real nsys, from end to end: `pixi run -e profile test -m nsight`."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from cuda_overhead.bench.results.write import to_json
from cuda_overhead.support.installation import built_file
from cuda_overhead.support.tools import find_tool
from fakes import result

pytestmark = [
    pytest.mark.nsight,
    pytest.mark.skipif(not find_tool("nsys"), reason="needs nsys: use `pixi run -e profile test`"),
]
EXAMPLE = Path(__file__).parents[2] / "examples" / "traced_script.py"


def test_cases_over_the_target_are_traced_on_the_host_driver(cli):
    Path("results-cpp.json").write_bytes(
        to_json(result("cpp", {"event.event_record": 5, "event.event_query": 5}))
    )
    Path("results-python.json").write_bytes(
        to_json(result("python", {"event.event_record": 5000, "event.event_query": 50}))
    )
    flags = ("--driver", "host", "--iterations", "70", "--keep-report", "--format", "json")
    done = cli("trace", "cases", *flags)
    assert done.status == 0, done.err
    rows = done.json["cases"]
    assert [(row["id"], row["side"], row["iterations"]) for row in rows] == [
        ("event.event_record", side, 70) for side in ("cpp", "python")
    ]
    assert all(
        row["in_calls_ns"] > 0 < row["between_calls_ns"] and row["gpu_ns"] is None for row in rows
    )
    folder = Path(done.json["folder"])
    files = [*folder.glob("*.nsys-rep"), folder / "trace.sqlite"]
    report, export = (cli("trace", "read", file, "--format", "json").json for file in files)
    assert report == export
    assert (report["driver"], report["ranges"][0]["count"]) == ("host", 1)
    assert {call["name"]: call["count"] for call in report["calls"]}["cuEventRecord"] == 1 + 2 * (
        32 + 70
    )


def test_run_traces_after_measuring(smoke):
    done = smoke("-b", "launch_16_args", "--trace")
    assert (done.status, list(done.rows)) == (0, ["launch.launch_16_args"])
    assert "between calls" in done.err
    assert [file.suffix for file in Path("results/traces").glob("*/*.[ns]*")] == [".sqlite"]


def test_the_example_in_a_bare_interpreter_twice_over(cli):
    venv.create("bare", symlinks=True)
    (own,) = Path("bare").glob("lib/*/site-packages")
    (own / "cuda").symlink_to(Path(sysconfig.get_path("platlib"), "cuda"))  # and nothing of ours
    flags = (
        "--python",
        "bare/bin/python",
        "--devices",
        "0,1",
        "--warmup-batches",
        "2",
        "--format",
        "json",
    )
    done = cli("trace", "script", EXAMPLE, *flags, "--output-dir", "50%p off", "--", "5", "16")
    assert done.status == 0, done.err
    (folder,) = Path("50%p off/results/traces").iterdir()
    assert json.loads((folder / "benchmark.json").read_text()) == done.json
    own = [json.loads(file.read_text()) for file in folder.glob("process-*/benchmark.json")]
    assert [report["items"] for report in (*own, done.json)] == [48, 48, 96]
    assert [(r["path"], r["count"]) for r in done.json["ranges"]] == [
        (["batch"], 6),
        (["batch", "prepare"], 6),
        (["batch", "fill"], 6),
    ]
    assert done.json["items_per_second"] == pytest.approx(sum(r["items_per_second"] for r in own))


def test_the_script_sees_a_secret_and_neither_file_holds_it(cli):
    Path("s.py").write_text("""
import os, sys, time
from cuda_overhead_marks import section
names = "TOKEN", "BENCHMARK_PY", "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"
print(*(os.environ[name] for name in names), sys.argv[1:])
time.sleep(0.5)
with section("closed"):
    pass
unclosed = section("open")
unclosed.__enter__()
sys.stdout.flush()
""")
    ours = built_file("host_driver", "fast")  # on nsys's own path it would abort nsys
    flags = ("--devices", "3,4", "--inherit-environ", "SHOWN", "--keep-report", "--format", "json")
    done = cli(
        "trace",
        "script",
        "s.py",
        *flags,
        "--",
        "a b;c",
        TOKEN="tr0ub4dor",
        SHOWN="plain-sight",
        LD_LIBRARY_PATH=ours,
    )
    assert done.status == 0, done.err
    (folder,) = Path("results/traces").glob("*/process-0")
    output = (folder / "output.txt").read_text()
    assert output.startswith("tr0ub4dor 1 3 ") and f":{ours}" in output
    assert "['a b;c']" in output
    # The report is compressed, so it is searched through a fresh export.
    (report,) = folder.glob("*.nsys-rep")
    export = [find_tool("nsys"), "export", "--type=sqlite", "-o", "again.sqlite", report]
    subprocess.run(export, check=True, capture_output=True)
    for file in (report, Path("again.sqlite"), folder / "trace.sqlite"):
        assert b"tr0ub4dor" not in file.read_bytes()
    assert b"plain-sight" in (folder / "trace.sqlite").read_bytes()
    assert all(row["cpu_ns"] < 60e9 for row in done.json["ranges"])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "print('last words'); raise SystemExit(7)",
            "last words\nerror: the program exited with status 7",
        ),
        ("pass", "is empty"),
    ],
)
def test_a_failed_or_empty_run_gives_no_report(cli, code, message):
    Path("s.py").write_text(code)
    done = cli("trace", "script", "s.py")
    assert (done.status, done.out) == (3, "")
    assert message in done.err
    assert not list(Path().rglob("benchmark.json"))


def test_a_cut_report_is_refused(cli):
    Path("cut.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 37166530.\n")
    done = cli("trace", "read", "cut.nsys-rep")
    assert (done.status, "cut short" in done.err) == (2, True)


def test_a_child_whose_environment_nsys_copies_leaves_no_trace_of_it(cli):
    Path("s.py").write_text("""
import os, subprocess
from cuda_overhead_marks import section
with section("work"):  # without LD_PRELOAD the child cannot hide its variables
    subprocess.run(["sleep", "1"], env={"PATH": os.environ["PATH"], "TOKEN": os.environ["TOKEN"]})
""")
    done = cli("trace", "script", "s.py", TOKEN="tr0ub4dor")
    (folder,) = Path("results/traces").glob("*/process-0")
    assert (done.status, list(folder.glob("*.nsys-rep"))) == (0, [])
    assert b"tr0ub4dor" not in (folder / "trace.sqlite").read_bytes()
