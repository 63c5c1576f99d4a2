"""Reasons to doubt a comparison between two results."""

from collections.abc import Sequence
from typing import NamedTuple

from cuda_overhead.bench.model import LANGUAGE_NAMES, Form, Result, sources_differ
from cuda_overhead.stats.constants import UNPAIRED_DRIFT
from cuda_overhead.stats.estimate import estimate, quiet_cost
from cuda_overhead.stats.series import Series
from cuda_overhead.support.units import format_ns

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
    first = cpp.text(key)
    second = python.text(key)
    return None not in (first, second) and first != second


def drivers_differ(one: Result, other: Result) -> bool:
    """Whether just one is from the host driver. Only our files can be, and they all say so."""
    return (one.text("driver") == "host") != (other.text("driver") == "host")


def shared_driver(results: Sequence[Result]) -> str | None:
    drivers = {result.text("driver") for result in results}
    return drivers.pop() if len(drivers) == 1 else None


def shared_names(python: Result) -> set[Form]:
    """The names under which the C++ side would hold the twins of these cases."""
    return {Form(form.case) for form in (*python.series, *python.unmeasured)}


def batch_growth(usual: Series, small: Series) -> str | None:
    """A warning if longer batches cost more a call, as when a full queue makes each call wait."""
    found = estimate(small, usual, paired=True)
    if not found.interval or found.interval[0] < 0.25 * found.baseline_ns + 50:
        return None
    longer = f"batches of {usual.batch}" if usual.batch else "one long loop"
    return (
        f"its time per iteration grows with the batch, from {format_ns(found.baseline_ns)} in "
        f"batches of {small.batch} to {format_ns(found.arm_ns)} in {longer}, so the GPU is being "
        "timed. Give it a smaller batch"
    )


def different_settings(one: Result, other: Result) -> list[str]:
    return [
        f"The files come from different {what} ({one.text(key)} and {other.text(key)}). "
        "Measure both sides in one run."
        for key, what in _FACTS.items()
        if _differ(one, other, key)
    ]


def _quiet_reference_ns(result: Result) -> float | None:
    """The reference's quiet cost in a run, from its slices.

    The key reference_ns will not do, since in stored files it may be another workload's time.
    """
    every = list(result.series.values())
    slices = [seconds for series in every for r in series.rounds for seconds in r.references]
    return quiet_cost(slices, every[0].quantile) * 1e9 if slices else None


def different_speeds(one: Result, other: Result) -> list[str]:
    """A warning if the reference shows that the machine ran at two speeds."""
    if _differ(one, other, "python_version"):  # the reference is the interpreter's work
        return []
    first = _quiet_reference_ns(one)
    second = _quiet_reference_ns(other)
    if not (first and second and max(first, second) > min(first, second) * (1 + UNPAIRED_DRIFT)):
        return []
    return [
        f"The machine's speed differed between the runs: the reference took "
        f"{first:.0f} ns and {second:.0f} ns. Measure both sides in one run."
    ]


def warnings(cpp: Result, python: Result, paired: bool) -> list[str]:
    found = []
    if not paired:
        found.append(
            "The two sides were not interleaved in one run, so rounds are not paired and the "
            "intervals are wider. Each two-sided run is kept under results/runs."
        )
        found += different_speeds(cpp, python)
    found += different_settings(cpp, python)
    both = [(cpp.series[name], own) for name, own in python.series.items() if name in cpp.series]
    if edited := sum(sources_differ(*pair) for pair in both):
        found.append(
            f"The case sources differ between the files, in {edited} of {len(both)} cases."
        )
    if any(twin.calls is None and own.calls is None for twin, own in both):
        found.append("A case whose number of calls is unknown is judged as one call.")
    if cpp.series and python.series and not cpp.series.keys() & shared_names(python):
        found.append("The files have no case in common. Check that they are a pair.")
    for partial in {result.text("partial") for result in (cpp, python)} - {None}:
        found.append(f"These results are partial: {partial}.")
    return found


def objection(
    cpp: Result, python: Result, times: Sequence[tuple[float | None, float | None]]
) -> Objection | None:
    """Why the files can give no verdict, if so. `times` has each case's C++ and Python cost."""
    if drivers_differ(cpp, python):
        return Objection(
            "the drivers differ, so the driver's own time does not cancel",
            f"The files come from different drivers ({cpp.text('driver') or 'not ours'} and "
            f"{python.text('driver') or 'not ours'}). Measure both sides under one.",
        )
    language = cpp.text("side")
    if language in LANGUAGE_NAMES and language == python.text("side"):
        return Objection(
            "both files hold the same side",
            f"Both files hold the {LANGUAGE_NAMES[language]} side. Give one file of each side.",
        )
    if language is None and cpp.series == python.series:
        return Objection(
            "both files hold the same timings", "The two files are the same. Give one of each side."
        )
    ratios = [second / first for first, second in times if first and second]
    reversed_times = sum(ratio < 0.95 for ratio in ratios) > len(ratios) / 2
    labelled = (language, python.text("side")) == ("cpp", "python")
    if language == "python" or python.text("side") == "cpp" or (reversed_times and not labelled):
        return Objection(
            "the files look swapped",
            "The files look swapped. Give the C++ file first, then the Python file.",
        )
    return None
