"""One HTML page that works offline, from any mix of our files."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from cuda_overhead.bench.census.document import census_view
from cuda_overhead.bench.engine import ask
from cuda_overhead.bench.explain.document import bar_of, explain_view
from cuda_overhead.bench.model import Form, Launch, Source
from cuda_overhead.bench.protocol import ReadSources
from cuda_overhead.cli.commands.report import Options
from cuda_overhead.gate.diff.document import diff_view
from cuda_overhead.gate.versions.history import history_view
from cuda_overhead.kernels.document import kernels_view
from cuda_overhead.output import Bar, Messages, View
from cuda_overhead.profiler.document import profile_view
from cuda_overhead.profiler.profile import is_profile, parse_profile
from cuda_overhead.report.inputs import SavedRun, expand, read_inputs
from cuda_overhead.report.page import MOST_LINES, render_page
from cuda_overhead.report.runs import run_view, verdicts_view
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.records import Record
from cuda_overhead.support.safe_writes import require_writable, write_together
from cuda_overhead.traces.cases import traced_cases_view
from cuda_overhead.traces.document import trace_view

# By a key that only that command's JSON output has, of those from there on.
_VIEWS = {
    "against": explain_view,
    "wall_ns": profile_view,
    "functions": census_view,
    "metric": diff_view,
    "ranges": trace_view,
    "folder": traced_cases_view,
    "paired": verdicts_view,
    "kernels": kernels_view,
    "rows": kernels_view,
}


def _views(path: Path, data: Record) -> list[View]:
    if "rows" in data and not data["rows"]:
        raise InputError(f"{path} holds no rows. Run the sweep first.")
    if "rows" in data and "version" in data["rows"][0]:
        machines = defaultdict(list)
        for row in data["rows"]:
            machines[row["machine"], row["driver"], row["python"]].append(row)
        return list(map(history_view, machines.values()))
    if not (build := next((build for key, build in _VIEWS.items() if key in data), None)):
        raise InputError(f"{path} holds no measurement that a report shows. Leave it out.")
    return [build(data)]


def _checked_views(path: Path, data: Record) -> list[View]:
    if is_profile(data):
        parse_profile(path, data)
    try:
        views = _views(path, data)
        for table in (table for view in views for table in view.tables):
            table.without_empty_columns().lines(MOST_LINES)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"cannot read {path}: it is not as cuda-overhead writes it ({error!r}). Save it again."
        ) from None
    return views


def execute(options: Options) -> int:
    require_writable(options.output, list(expand(options.files)))
    runs, documents = read_inputs(options.files)
    sources: dict[Form, Source] = {}
    with suppress(MeasurementError):  # the page says that they are missing
        sources = ask(Launch(), ReadSources()) if runs else {}
    others = [view for path, data in documents.items() for view in _checked_views(path, data)]
    explained = [data for data in documents.values() if "against" in data]

    def bars(run: SavedRun) -> dict[Form, Bar]:
        """Only a breakdown of the same release explains a run's miss."""
        release = run.comparison.metadata.get("cuda_bindings_version")
        cases = (
            c
            for data in explained
            if data.get("cuda_bindings_version") == release
            for c in data["cases"]
        )
        return {
            Form(case["id"], case["via"]): bar_of(case) for case in cases if case["instructions"]
        }

    page = render_page(
        lambda limit: [run_view(run, sources, bars(run), limit) for run in runs], others
    )
    write_together({options.output: page})
    Messages().say(f"Wrote {options.output}")
    return 0
