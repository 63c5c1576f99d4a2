"""ncu's output under other locales, and in its other forms."""

import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.support.tools import find_tool

INPUTS = Path(__file__).parents[1] / "data" / "inputs"
GERMAN, WINDOW = (
    (INPUTS / f"ncu-{name}.csv").read_text("utf-8")
    for name in ("german-thousands", "window-export")
)


def as_csv(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def cells(text):
    return list(csv.reader(text.lstrip("\ufeff").splitlines()))


@pytest.fixture
def ncu(cli):
    def run(text):
        Path("in.csv").write_text(text, "utf-8")
        return cli("ncu", "in.csv", "out.csv", "--format", "json")

    return run


@pytest.mark.parametrize(
    "text",
    [
        GERMAN,
        GERMAN.replace("1.536", "1\u202f536"),
        GERMAN.replace("1.536", "1.536,00"),
        as_csv((row[::-1] for row in cells(GERMAN)), quoting=csv.QUOTE_ALL),
        WINDOW,
        "A title\n\n" + WINDOW.lstrip("\ufeff"),
        WINDOW.replace("[%],100", "[%],100 {40}").replace("15360", '"15,360"'),
        as_csv(cells(WINDOW), delimiter=";"),
        as_csv(zip(*cells(WINDOW), strict=True), quoting=csv.QUOTE_ALL),
        WINDOW.replace("launch__grid_size,60", 'Grid Size,"  30,    2,    1"'),
    ],
    ids=range(10),
)
def test_each_form_gives_a_quarter_of_a_wave(ncu, text):
    (row,) = ncu(text).json["kernels"]
    assert (row["name"], row["throughput"]) == ("scale", pytest.approx(40_000))


def test_the_window_has_a_column_or_a_block_for_each_launch(ncu):
    columns = as_csv(
        [title, value, "1" if title == "ID" else value] for title, value in cells(WINDOW)
    )
    for text in columns, WINDOW + "\n" + WINDOW.lstrip("\ufeff").replace("ID,0", "ID,1"):
        assert [row["launches"] for row in ncu(text).json["kernels"]] == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((INPUTS / "ncu-summary.csv").read_text(), "without --print-summary"),
        (GERMAN.replace("1.536", "1.5"), "not a whole number"),
        (GERMAN.replace("1.536", "1536").replace("100.000000", "1.250", 1), "locale"),
    ],
    ids=range(3),
)
def test_a_refusal_names_its_cause(ncu, text, message):
    done = ncu(text)
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.fixture
def sample():
    pattern = "nsight-compute*/extras/samples/*/addConstDouble.ncu-rep"
    return next(Path(sys.prefix).glob(pattern), None) or pytest.skip("needs `pixi run -e profile`")


@pytest.mark.nsight
def test_a_compressed_report_is_read_under_any_name(cli, sample):
    subprocess.run([find_tool("ncu"), "-i", sample, "-o", "packed.ncu-repz"], check=True)
    shutil.copy("packed.ncu-repz", "download")
    results = [
        cli("ncu", name, "out.csv", "--format", "json").json
        for name in (sample, "packed.ncu-repz", "download")
    ]
    assert results == results[:1] * 3
    assert "cuda-overhead ncu" in cli("trace", "read", "packed.ncu-repz").err
    assert "would replace" in cli("ncu", sample, "packed.ncu-repz").err


@pytest.mark.nsight
@pytest.mark.parametrize("locale", ["de_DE", "fr_FR", "de_CH", "en_IN"])
def test_real_exports_under_a_locale_equal_those_under_c(ncu, sample, locale):
    if not Path("/usr/share/i18n/locales", locale).exists():
        pytest.skip("needs the sources of locales: install the package `locales`")
    subprocess.run(["localedef", "-i", locale, "-f", "UTF-8", f"./{locale}"], check=True)

    def export(name, *flags):
        environment = os.environ | {"LOCPATH": str(Path.cwd()), "LC_ALL": name}
        command = [find_tool("ncu"), "-i", sample, "--csv", *flags]
        return subprocess.check_output(command, env=environment).decode(errors="replace")

    for page in "raw", "details":
        for units in ["auto"], ["base"], ["base", "--print-fp"]:
            own, plain = (export(n, "--page", page, "--print-units", *units) for n in (locale, "C"))
            assert own != plain
            assert ncu(own).json == ncu(plain).json
