"""Make one HTML page from results, a census, diffs, sweeps and traces."""

import argparse
from pathlib import Path

EXAMPLE = "cuda-overhead report results-cpp.json results-python.json census.json -o report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="or a folder of them")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("results/report.html"),
        metavar="FILE",
        help="default: results/report.html",
    )


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.report.page.inputs import expand, read_inputs
    from cuda_overhead.report.page.render import installed_sources, render_page
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.results.safe import require_writable, write_together

    require_writable(options.output, list(expand(options.files)))
    inputs = read_inputs(options.files)
    write_together(
        {options.output: render_page(inputs, installed_sources() if inputs.runs else {})}
    )
    Messages().say(f"Wrote {options.output}")
    return 0
