"""`report`. To open the page in Chromium: `pixi run -e browser test -m browser`."""

import json
from pathlib import Path

import pytest

from cuda_overhead.bench.results.write import to_json
from fakes import result, series, write_pair
from nsys_files import Export

HOSTILE = '</script><img src=//example.invalid/x onerror="window.hit=1">{{7*7}}'
DATA = Path(__file__).parents[1] / "data"
PUBLISHED = Path(__file__).parents[2] / "results" / "reference" / "host"


@pytest.fixture
def mixed(cli, tmp_path):
    """A page from every kind of file, with a hostile name in each."""
    python = {"a.quick": 110, "a.slow": series(20010, faster="a.quick"), HOSTILE: 510}
    pair = write_pair(tmp_path, dict.fromkeys(python, 10), python, cpu_model_name=HOSTILE)
    Path("diff.json").write_text(cli("diff", pair[1], pair[1], "--format", "json").out)
    census = {
        "schema": 1,
        "target_ns": 1000,
        "functions": [{"name": HOSTILE, "overhead_ns": 5, "verdict": HOSTILE}],
    }
    Path("census.json").write_text(json.dumps(census))
    export = Export()
    export.range(HOSTILE, 0, 100)
    export.call("cuLaunchKernel", 10, 20, work=[(30, 40)])
    Path("trace.json").write_text(cli("trace", "read", export.save(), "--format", "json").out)
    files = [*pair, "diff.json", "census.json", "trace.json", "trace.sqlite", *DATA.glob("*.csv")]
    done = cli("report", *files, "-o", "report.html")
    assert done.status == 0, done.err
    return Path("report.html").absolute()


@pytest.fixture
def published(cli):
    assert cli("report", PUBLISHED, "-o", "published.html").status == 0
    return Path("published.html").absolute()


def test_any_mix_of_files_makes_one_page(mixed):
    text = mixed.read_text()
    assert (
        "less than 1 µs a call in 2 of 3 cases, and up to 20.0 µs in the 1 over that target."
        in text
    )
    for title in ("Diff", "Census", "Trace", "Kernels", "History across releases"):
        assert f"<h2>{title}</h2>" in text
    assert "<img" not in text
    assert "Remedy: do as <code>a.quick</code> does, which adds 100 ns." in text


def test_the_answer_counts_only_cases_that_are_set_beside_cpp(cli):
    costs = {"a.slow": series(40_000, twin=None), "a.less": series(30_000, baseline="a.slow")}
    Path("own.json").write_bytes(to_json(result("python", costs)))
    cli("report", "own.json", "-o", "page.html")
    assert "<h1>No case could be judged beside C++" in Path("page.html").read_text()
    assert "other baseline" in Path("page.html").read_text()


def test_the_published_page_is_whole_and_small(published):
    text = published.read_text()
    assert len(text.encode()) < 3_000_000
    for part in (
        "Launch cost against argument count",
        "Routes to the driver",
        "History across releases",
    ):
        assert f"<h2>{part}</h2>" in text
    assert "left out" not in text


def test_source_is_shown_only_as_it_was_measured(cli, smoke):
    smoke("-b", "event_record")
    cli("report", "results-python.json", "-o", "page.html")
    assert "def event_record(" in Path("page.html").read_text()
    assert "TWIN(event, event_record)" in Path("page.html").read_text()
    Path("old.json").write_bytes(
        to_json(result("python", {"event.event_record": series(9, source_hash="0")}))
    )
    cli("report", "old.json", "-o", "page.html")
    assert "def event_record(" not in Path("page.html").read_text()


def test_a_huge_input_is_cut_to_size_and_says_so(cli):
    rows = [
        {"name": "f" * 300, "overhead_ns": 1, "verdict": "within", "arguments": "a" * 300}
    ] * 3000
    for number in range(8):
        Path(f"{number}.json").write_text(
            json.dumps({"schema": 1, "target_ns": 1000, "functions": rows})
        )
    assert cli("report", ".", "-o", "page.html").status == 0
    assert Path("page.html").stat().st_size < 3_000_000
    assert "more rows are left out" in Path("page.html").read_text()


@pytest.mark.parametrize(
    "text", ["", "a,b\n1,2\n", '{"schema": 1, "functions": [1]}', '{"schema": 1}', '{"schema": 2}']
)
def test_a_bad_file_is_named(cli, text):
    Path("bad").write_text(text)
    done = cli("report", "bad")
    assert (done.status, "bad" in done.err, Path("results").exists()) == (2, True, False)


@pytest.mark.browser
def test_names_stay_text_and_the_keyboard_works(mixed, browse):
    page = browse(mixed)
    table = page.locator(".table").first

    def names():
        return table.locator("tbody tr:visible td:first-child").all_inner_texts()

    assert page.evaluate("[window.hit, document.images.length]") == [None, 0]
    table.get_by_role("button", name="overhead").press("Enter")
    assert names() == ["a.slow", HOSTILE, "a.quick"]
    page.keyboard.press("Space")
    assert names() == ["a.quick", HOSTILE, "a.slow"]
    table.get_by_label("Filter").fill("over")
    assert (names(), table.locator("output").inner_text()) == (["a.slow"], "1 of 3 rows")
    page.locator("summary").first.press("Enter")
    assert page.locator(".histogram:visible").count() == 2


@pytest.mark.browser
@pytest.mark.parametrize(
    ("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 29)")]
)
def test_it_fits_a_phone_in_light_and_dark(published, mixed, browse, scheme, paper):
    for path in (published, mixed):
        page = browse(path, 360, scheme)
        page.locator("summary").first.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper


def test_a_database_is_told_by_its_format_and_not_by_other_text(cli):
    text = ((Path(__file__).parents[1] / "data") / "versions-1.csv").read_text()
    Path("db.csv").write_text(f"Runs on arch-linux\n{text}")
    done = cli("report", "db.csv", "-o", "page.html")
    assert done.status == 0, done.err


@pytest.mark.browser
@pytest.mark.parametrize("width", [360, 1200])
def test_the_summary_leads_prints_on_a_sheet_and_no_text_is_cut(published, browse, width):
    page = browse(published, width, "light")
    assert "cuLaunchKernel" in page.locator("header .misses li").first.inner_text()
    assert page.locator("#why .stack").count() > 1
    cut = "s => [...document.querySelectorAll(s)].filter(e => e.scrollWidth > e.clientWidth).length"
    assert page.evaluate(cut, "td, .misses span, figcaption, .legend li") == 0
    if width == 1200:
        assert page.evaluate(cut, "#run1 .scroll") == 0
        page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
        page.emulate_media(media="print")
        assert page.locator("header").bounding_box()["height"] < 950
