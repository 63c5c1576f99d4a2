"""Filling in the templates of the HTML page."""

from collections.abc import Callable, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cuda_overhead.output.views import View
from cuda_overhead.report.flame_graph import graph_data, library_scripts
from cuda_overhead.support.escaping import printable
from cuda_overhead.support.units import format_ns, format_range

MAX_BYTES = 3_000_000
MOST_LINES = 1024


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
    environment.globals["graph_data"] = graph_data
    environment.globals["library_scripts"] = library_scripts
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _visible(value: object) -> object:
    """Spell out the control characters in a name. Markup that a template made is left alone."""
    if type(value) is str:
        return "\n".join(map(printable, value.split("\n")))
    return value


def render_page(runs: Callable[[int], object], others: Sequence[View]) -> bytes:
    """Render the page. Long lists are cut, and say so, until it is small enough to send."""
    template = templates().get_template("page.html")
    limit = MOST_LINES
    while True:
        page = template.render(runs=runs(limit), others=others, limit=limit).encode()
        if len(page) < MAX_BYTES or limit == 1:
            return page
        limit //= 2
