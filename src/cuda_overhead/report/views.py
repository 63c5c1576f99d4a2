"""Choosing the view that shows each command's saved output."""

from collections import defaultdict
from pathlib import Path

from cuda_overhead.bench.census.document import census_view
from cuda_overhead.bench.explain.document import explain_view
from cuda_overhead.gate.diff.document import diff_view
from cuda_overhead.gate.versions.history import history_view
from cuda_overhead.kernels.document import kernels_view
from cuda_overhead.output import View
from cuda_overhead.profiler.profile import is_profile, parse_profile
from cuda_overhead.report.page import MOST_LINES
from cuda_overhead.report.profiles import profile_view
from cuda_overhead.report.runs import verdicts_view
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.records import Record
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
    build = next((build for key, build in _VIEWS.items() if key in data), None)
    if build is None:
        raise InputError(f"{path} holds no measurement that a report shows. Leave it out.")
    return [build(data)]


def views_of(path: Path, data: Record) -> list[View]:
    """Return the views of one file, and refuse a file that they could not show."""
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
