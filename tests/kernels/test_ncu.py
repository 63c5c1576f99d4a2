"""`ncu` and `sweep arch`."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.kernels.arch.steps import ARCH_LAYOUT
from cuda_overhead.support.database import Database
from cuda_overhead.support.tools import find_tool
from fakes import series, write_pair
from ncu_files import long_form

EXAMPLE = long_form(("k(int*)", 1000, "10.00", "50"))
# It replays a profile, whatever program it is given.
STAND_IN = """#!{python}
import pathlib, sys
if sys.argv[1] == "-i":
    sys.stdout.write(pathlib.Path({profile!r}).read_text())
else:
    pathlib.Path(sys.argv[sys.argv.index("-o") + 1]).write_bytes(b"NVR\\0")
    with open({log!r}, "a") as log:
        print(*sys.argv[-2:], file=log)
"""


@pytest.fixture
def ncu(cli):
    def run(data, *flags):
        Path("in.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return cli("ncu", "in.csv", "out.csv", "--format", "json", *flags)

    return run


def test_the_worked_example_and_traccc_columns(ncu):
    assert ncu(EXAMPLE).status == 0
    header, row = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == [
        "Kernel Name", "ThroughputMean", "ThroughputStd", "RecThroughputMean", "RecThroughputStd",
        "LatencyMean", "LatencyStd",
    ]  # fmt: skip
    assert (row[0], list(map(float, row[1:]))) == (
        "k",
        pytest.approx([128000, 0, 7.8125e-6, 0, 1e-5, 0]),
    )


def test_a_rounded_occupancy_does_not_add_a_wave(ncu):
    (row,) = ncu(long_form(("k", 160, "10.0", "33.33"), warps="16")).json["kernels"]
    assert row["rec_throughput"] == pytest.approx(1e-5)


def test_events_start_at_the_delimiter(ncu):
    start = "void ns::ccl_kernel<int>(int)"
    names = [("early", 1), (start, 1), ("k", 10), ("k", 10), (start, 1), ("k", 40)]
    text = long_form(*((name, 320, f"{time}.0", "50") for name, time in names))
    done = ncu(text)
    first, k = done.json["kernels"]
    assert (first["name"], k["events"], k["launches"]) == ("ns::ccl_kernel<int>", 2, 3)
    assert (k["latency"], k["latency_dev"], k["throughput"]) == pytest.approx(
        (30e-6, 200**0.5 * 1e-6, 37500)
    )
    assert "left out: 1" in done.err
    assert ncu(text, "--event-delimiter-kernel", "early").json["kernels"][2]["events"] == 1
    assert "no kernel 'absent'" in ncu(text, "--event-delimiter-kernel", "absent").err


@pytest.mark.parametrize(
    "data",
    [
        f'==PROF== Connected\nsays "hello\nno newline{EXAMPLE}==PROF== Disconnected\n',
        EXAMPLE.replace("\n", "\r\n").encode("utf-16"),
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.replace('","', '";"').replace("10.00", "10,00"),
        EXAMPLE.replace("usecond", "ns").replace("10.00", "10\u202f000"),
        EXAMPLE.replace("Duration", "gpu__time_duration.sum")
        .replace("usecond", "ms")
        .replace("10.00", "0.01"),
    ],
    ids=range(6),
)
def test_other_savings_give_the_same_result(ncu, data):
    assert ncu(data).json["kernels"][0]["rec_throughput"] == pytest.approx(7.8125e-6)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (EXAMPLE.replace("10.00", "10,000"), "ambiguous"),
        (
            long_form(("k", 1, "1.0", "")),
            "Theoretical Occupancy or sm__maximum_warps_per_active_cycle_pct. Collect it "
            "with `ncu --section",
        ),
        (long_form(("k", 1, "1.0", "50"), sms=""), "--num-sm"),
        (EXAMPLE.replace("usecond", "cycle"), "the unit 'cycle'"),
        (EXAMPLE[:-3], "cut short"),
        ("==ERROR== ERR_NVGPUCTRPERM\n", "ERR_NVGPUCTRPERM"),
    ],
    ids=range(6),
)
def test_refusals_write_nothing(ncu, data, message):
    done = ncu(data)
    assert (done.status, Path("out.csv").exists()) == (2, False)
    assert message in done.err


def test_a_kernel_beside_the_cost_of_its_launch(ncu, tmp_path):
    case = "launch.launch_small_kernel"
    _, file = write_pair(tmp_path, {case: 10}, {case: series(510, functions="cuLaunchKernel")})
    (row,) = ncu(EXAMPLE, "--costs", file).json["kernels"]
    assert (row["launch_overhead_ns"], row["launch_overhead_share"]) == pytest.approx((500, 0.05))


def test_the_four_real_forms_give_one_result(ncu, profiles):
    files = sorted(profiles.glob("ncu/indexspaces*.csv"))
    assert len(files) == 4
    for file in files:
        rounding = 1e-3 if "scaled" in file.name else 1e-12
        rows = ncu(file.read_bytes()).json["kernels"]
        assert [row["rec_throughput"] for row in rows] == pytest.approx(
            [459456e-9, 8974464e-9], rel=rounding
        )
    (row,) = ncu((profiles / "ncu/copy_blocked.long.csv").read_bytes()).json["kernels"]
    assert row["rec_throughput"] == pytest.approx(21058944e-9 * 6.4 / 7)


@pytest.mark.nsight
def test_a_report_is_read_through_the_real_ncu(cli):
    if not (
        report := next(
            Path(sys.prefix).glob("nsight-compute*/extras/samples/*/sobelFloat.ncu-rep"), None
        )
    ):
        pytest.skip("needs `pixi run -e profile test`")
    (row,) = cli("ncu", report, "out.csv", "--format", "json").json["kernels"]
    flags = ["--print-units=base", "--print-details=all", "--print-metric-name=label-name"]
    details = subprocess.check_output([find_tool("ncu"), "-i", report, "--csv", *flags])
    Path("long.csv").write_bytes(details)
    assert cli("ncu", "long.csv", "out.csv", "--format", "json").json["kernels"] == [row]
    assert row["name"] == "Sobel<float>"


def test_a_sweep_compiles_for_each_architecture_and_resumes(cli):
    Path("k.cu").write_text(
        "#if __CUDA_ARCH__ == 800\n#error not this one\n#endif\n__global__ void k() {}"
    )
    command = ("sweep", "arch", "db.csv", "k.cu", "--compiler", "nvrtc", "--format", "json")
    done = cli(*command)
    statuses = {row["cc"]: row["status"] for row in done.json["rows"]}
    assert (done.status, statuses.pop(80), set(statuses.values())) == (3, "failed", {"ok"})
    assert {75, 90, 120} <= statuses.keys()
    again = cli(*command)
    assert (again.err.count("already"), again.json["rows"]) == (len(statuses), done.json["rows"])


def test_a_sweep_follows_an_edited_header(cli):
    Path("k.cu").write_text(
        '#include "n.h"\n__global__ void k(int* p) { __shared__ int s[N]; s[*p] = 1; *p = s[0]; }'
    )
    for size in (64, 128):
        Path("n.h").write_text(f"#define N {size}")
        done = cli(
            "sweep", "arch", "db.csv", "k.cu", "--cc=75", "--compiler=nvrtc", "--format=json"
        )
        assert [row["shared_bytes"] for row in done.json["rows"]] == [4 * size]


@pytest.mark.parametrize("real", [False, True])
def test_a_profiled_sweep_with_a_stand_in_for_ncu(cli, tmp_path, monkeypatch, request, real):
    profile, log, tool = tmp_path / "profile.csv", tmp_path / "log", tmp_path / "ncu"
    profile.write_text(EXAMPLE)
    if real:
        profile = request.getfixturevalue("profiles") / "ncu" / "indexspaces.raw.en_US.csv"
    tool.write_text(STAND_IN.format(python=sys.executable, profile=str(profile), log=str(log)))
    tool.chmod(0o755)
    Path("repo").mkdir()
    monkeypatch.chdir("repo")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for git in (["init", "-q"], [*identity, "commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *git], check=True)
    command = [
        "sweep",
        "arch",
        "db.csv",
        "--cc",
        "8.6",
        "--compiler",
        "nvrtc",
        "--ncu",
        tool,
        "--format",
        "json",
    ]
    command += [
        "--build",
        "test {cc} != 80",
        "--run",
        "./app-{cc} {events}",
        "--events",
        "7",
        "--ncu-wrapper",
        "env",
    ]
    done = cli(*command)
    assert (done.status, log.read_text()) == (3, "./app-75 7\n./app-86 7\n")
    row = next(row for row in done.json["rows"] if row["status"] == "ok")
    assert row["rec_throughput"] == pytest.approx(459456e-9 if real else 7.8125e-6)
    assert (
        row["commit"]
        == "g" + subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    )
    assert cli(*command).err.count("already") == 2  # its own files leave the repository clean
    Path("edit").touch()
    assert "--allow-dirty" in cli(*command).err
    assert cli(*command, "--allow-dirty").json["commit"].endswith("-dirty")


def test_a_database_of_format_1_opens():
    records = Database((Path(__file__).parents[1] / "data") / "arch-1.csv", ARCH_LAYOUT).read()
    assert [(r["cc"], r["kernel"], r["occupancy"]) for r in records] == [
        (75, "k()", 1),
        (80, "k()", 1),
    ]
