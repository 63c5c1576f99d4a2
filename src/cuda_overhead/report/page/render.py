"""Filling in the page's templates."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cuda_overhead.errors import MeasurementError
from cuda_overhead.escaping import printable
from cuda_overhead.measure.process import Launch, Worker
from cuda_overhead.report.page.documents import views
from cuda_overhead.report.page.inputs import Inputs
from cuda_overhead.report.page.runs import Source, run_view
from cuda_overhead.units import format_ns, format_range

MAX_BYTES = 3_000_000


def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters["ns"] = format_ns
    environment.globals["format_range"] = format_range
    return environment


def _visible(value: object) -> object:
    """Spell out the control characters in a name. Markup that a template made is left alone."""
    if type(value) is str:
        return "\n".join(map(printable, value.split("\n")))
    return value


def installed_sources() -> dict[str, Source]:
    try:
        with Worker(Launch()) as worker:
            return {name: Source(*parts) for name, parts in worker.request("sources").items()}
    except MeasurementError:
        return {}  # the page says that they are missing


def render_page(inputs: Inputs, sources: Mapping[str, Source]) -> bytes:
    """Long lists are cut, and say so, until the page is small enough to send."""
    template, limit = templates().get_template("page.html"), 1024
    while True:
        runs = [run_view(run, sources, limit) for run in inputs.runs]
        others = [view for document in inputs.documents for view in views(document, limit)]
        page = template.render(runs=runs, others=others).encode()
        if len(page) < MAX_BYTES or limit == 1:
            return page
        limit //= 2
