"""Assembling one HTML page that works offline, from any mix of our files."""

from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.bench.engine import ask
from cuda_overhead.bench.explain.document import bar_of
from cuda_overhead.bench.model import Form, Launch, Source
from cuda_overhead.bench.protocol import ReadSources
from cuda_overhead.output import Bar
from cuda_overhead.report.inputs import SavedRun, expand, read_inputs
from cuda_overhead.report.page import render_page
from cuda_overhead.report.runs import run_view
from cuda_overhead.report.views import views_of
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.records import Record
from cuda_overhead.support.safe_writes import require_writable, write_together


def _sources() -> dict[Form, Source]:
    try:
        return ask(Launch(), ReadSources())
    except MeasurementError:  # the page says that they are missing
        return {}


def _breakdowns(run: SavedRun, explained: Sequence[Record]) -> dict[Form, Bar]:
    """Return the bars of `explain` for the run's release. No other release explains its misses."""
    release = run.comparison.metadata.get("cuda_bindings_version")
    return {
        Form(case["id"], case["via"]): bar_of(case)
        for data in explained
        if data.get("cuda_bindings_version") == release
        for case in data["cases"]
        if case["instructions"]
    }


def write_report(files: Sequence[Path], output: Path) -> None:
    """Write the page for these files, and for those in these folders."""
    require_writable(output, list(expand(files)))
    runs, documents = read_inputs(files)
    sources = _sources() if runs else {}
    others = [view for path, data in documents.items() for view in views_of(path, data)]
    explained = [data for data in documents.values() if "against" in data]

    def run_views(limit: int) -> list[Record]:
        return [run_view(run, sources, _breakdowns(run, explained), limit) for run in runs]

    write_together({output: render_page(run_views, others)})
