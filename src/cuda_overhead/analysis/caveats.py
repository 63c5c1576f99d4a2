"""Reasons to doubt a comparison between two results."""

from collections.abc import Sequence
from typing import NamedTuple

from cuda_overhead.analysis.estimate import UNPAIRED_DRIFT
from cuda_overhead.protocol import SIDE_NAMES
from cuda_overhead.results.model import Result, Series

_FACTS = {
    "machine_id": "machines",
    "cpu_model_name": "processors",
    "gpu": "GPUs",
    "driver_version": "driver versions",
    "nvrtc_version": "NVRTC versions",
}


class Objection(NamedTuple):
    """Why the difference between the files is not an overhead, so that no verdict can stand."""

    reason: str
    warning: str


def _differ(cpp: Result, python: Result, key: str) -> bool:
    first, second = cpp.text(key), python.text(key)
    return None not in (first, second) and first != second


def sources_differ(twin: Series, own: Series) -> bool:
    return None not in (twin.source_hash, own.source_hash) and twin.source_hash != own.source_hash


def warnings(cpp: Result, python: Result, paired: bool) -> list[str]:
    found = []
    if not paired:
        found.append(
            "The two sides were not interleaved in one run, so rounds are not paired and the "
            "intervals are wider. Each two-sided run is kept under results/runs."
        )
    found += [
        f"The files come from different {what} ({cpp.text(key)} and {python.text(key)}). "
        "Measure both sides in one run."
        for key, what in _FACTS.items()
        if _differ(cpp, python, key)
    ]
    first, second = cpp.positive("reference_ns"), python.positive("reference_ns")
    if first and second and max(first, second) > min(first, second) * (1 + UNPAIRED_DRIFT):
        found.append(
            f"The machine's speed differed between the runs: the reference workload took "
            f"{first:.0f} ns and {second:.0f} ns. Measure both sides in one run."
        )
    both = [(cpp.series[name], own) for name, own in python.series.items() if name in cpp.series]
    if edited := sum(sources_differ(*pair) for pair in both):
        found.append(
            f"The case sources differ between the files, in {edited} of {len(both)} cases."
        )
    if any(twin.calls is None and own.calls is None for twin, own in both):
        found.append("A case whose number of calls is unknown is judged as one call.")
    if not both and cpp.series and python.series:
        found.append("The files have no case in common. Check that they are a pair.")
    for partial in {result.text("partial") for result in (cpp, python)} - {None}:
        found.append(f"These results are partial: {partial}.")
    return found


def objection(
    cpp: Result, python: Result, times: Sequence[tuple[float | None, float | None]]
) -> Objection | None:
    """`times` holds each case's C++ and Python cost."""
    if _differ(cpp, python, "driver"):
        return Objection(
            "the drivers differ, so the driver's own time does not cancel",
            f"The files come from different drivers ({cpp.text('driver')} and "
            f"{python.text('driver')}). Measure both sides under one.",
        )
    side = cpp.text("side")
    if side in SIDE_NAMES and side == python.text("side"):
        return Objection(
            "both files hold the same side",
            f"Both files hold the {SIDE_NAMES[side]} side. Give one file of each side.",
        )
    ratios = [second / first for first, second in times if first and second]
    reversed_times = sum(ratio < 0.95 for ratio in ratios) > len(ratios) / 2
    labelled = (side, python.text("side")) == ("cpp", "python")
    if side == "python" or python.text("side") == "cpp" or (reversed_times and not labelled):
        return Objection(
            "the files look swapped",
            "The files look swapped. Give the C++ file first, then the Python file.",
        )
    return None
