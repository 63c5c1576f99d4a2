"""Choosing the cases to trace."""

from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.bench.engine import read_catalogue, select
from cuda_overhead.bench.model import CaseInfo, Form, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.comparison import Comparison, latest_misses

DEFAULT_CASES = [
    *(
        Form(f"launch.launch_{name}")
        for name in ("16_args", "256_args", "512_args", "512_ints", "2048b")
    ),
    Form("pointer_attributes.pointer_get_attributes"),
]


def over_target(found: Comparison) -> list[Form]:
    return [row.form for row in found.rows if row.verdict == "over"]


def cases_to_trace(
    launch: Launch, setup: Setup, patterns: Sequence[str], results_folder: Path
) -> tuple[list[CaseInfo], str]:
    """Return the cases that were named, or else the heavier ones, and why these."""
    catalogue = read_catalogue(launch, setup)
    if patterns or setup.case_files:
        return select(catalogue, patterns), "that were named"
    over = latest_misses(results_folder)
    if chosen := [case for case in catalogue if case.form in over]:
        return chosen, "that were over the target in the latest results"
    return [case for case in catalogue if case.form in DEFAULT_CASES], "of the default set"
