"""The launches in a profile of Nsight Compute."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.kernels.ncu.report import EXPORT_FLAGS, profile_text
from cuda_overhead.kernels.ncu.table import RawLaunch, read_launches
from cuda_overhead.kernels.ncu.throughput import KernelLaunch
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.text_files import parse_number

COLLECT = "--section LaunchStats --section Occupancy --metrics gpu__time_duration.sum"
# Each quantity's names in the long form and the raw one.
_METRICS = {
    "duration": ("Duration", "gpu__time_duration.sum"),
    "occupancy": ("Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"),
    "block": ("launch__block_size", "Block Size"),
    "grid": ("launch__grid_size", "Grid Size"),
    "threads": ("Threads", "launch__thread_count"),
    "sms": ("# SMs", "launch__sm_count", "device__attribute_multiprocessor_count"),
    "sm_threads": ("device__attribute_max_threads_per_multiprocessor",),
    "warps": ("Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle"),
    "waves": ("Waves Per SM", "launch__waves_per_multiprocessor"),
}
_COUNTS = ("block", "grid", "threads", "sms", "sm_threads")
_SECONDS = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
_EXPORT = f"Export it with `LC_ALL=C ncu -i REPORT {EXPORT_FLAGS}`"
# On a raw page in scaled units, ncu writes these with a point in every locale, and the rest not.
_FIXED_POINT = re.compile(r"\d+\.\d{6}")
_SHAPE = re.compile(r"\(\s*(\d+)\s*[,;]\s*(\d+)\s*[,;]\s*(\d+)\s*\)|(\d+), +(\d+), +(\d+)")


def _raw(launch: RawLaunch, quantity: str) -> tuple[str, str] | None:
    found = (launch.metrics.get(name.lower()) for name in _METRICS[quantity])
    return next((cell for cell in found if cell and cell[0].lower() not in ("", "n/a")), None)


def _readings(text: str, is_count: bool = False) -> dict[str, float]:
    """By decimal mark. A count such as 1,024 cannot be a fraction."""
    if _FIXED_POINT.fullmatch(text):
        values = dict.fromkeys(".,", parse_number(text, "."))
    else:
        values = {mark: parse_number(text, mark) for mark in ".,"}
    found = {mark: value for mark, value in values.items() if value is not None and value >= 0}
    return {mark: value for mark, value in found.items() if value.is_integer() or not is_count}


def _marks(launches: Sequence[RawLaunch]) -> set[str]:
    """The file's decimal mark. Where its numbers do not tell, or disagree, it may be either."""
    texts = {value for launch in launches for value, _ in launch.metrics.values()}
    counts = {cell[0] for launch in launches for name in _COUNTS if (cell := _raw(launch, name))}
    readings = (_readings(text, text in counts) for text in texts)
    return {mark for found in readings if len(found) == 1 for mark in found} or set(".,")


class _Metrics:
    def __init__(self, launch: RawLaunch, marks: set[str], origin: str) -> None:
        self._launch = launch
        self._marks = marks
        self._origin = origin

    def refuse(self, cause: str) -> InputError:
        return InputError(f"cannot read {self._origin}: the launch {self._launch.place} {cause}.")

    def optional(self, quantity: str) -> float | None:
        if not (cell := _raw(self._launch, quantity)):
            return None
        is_count = quantity in _COUNTS
        has = f"has {cell[0][:30]!r} for {_METRICS[quantity][0]}"
        values = {v for mark, v in _readings(cell[0], is_count).items() if mark in self._marks}
        if len(values) > 1:
            raise self.refuse(
                f"{has}, which is ambiguous: the file does not show its locale's decimal mark. "
                + _EXPORT
            )
        if not values:
            what = "whole number" if is_count else "number"
            raise self.refuse(f"{has}, which is not a {what} in any locale that we read. {_EXPORT}")
        if is_count and re.match(r"(?i)[kmg](thread|block)", cell[1]):
            raise self.refuse(f"{has}, in the rounded unit {cell[1][:20]!r}. {_EXPORT}")
        return values.pop()

    def required(self, quantity: str) -> float:
        if not (value := self.optional(quantity)):
            names = " or ".join(_METRICS[quantity])
            raise self.refuse(f"lacks the metric {names}. Collect it with `ncu {COLLECT}`")
        return value

    def size(self, quantity: str) -> int:
        shape = self._launch.metrics.get(f"{quantity} size column", ("", ""))[0]
        if match := _SHAPE.fullmatch(shape):
            return math.prod(map(int, filter(None, match.groups())))
        return round(self.optional(quantity) or 0)

    def seconds(self) -> float:
        value = self.required("duration")
        _, unit = _raw(self._launch, "duration") or ("", "")
        if not (match := re.fullmatch(r"([nuµμm]?)s(?:ec(?:ond)?s?)?", unit.lower())):
            raise self.refuse(f"has its duration in the unit {unit[:20]!r}. {_EXPORT}")
        return value * _SECONDS[match[1]]


def _launch(name: str, metrics: _Metrics) -> KernelLaunch:
    seconds = metrics.seconds()
    share = metrics.required("occupancy") / 100
    if share > 1:
        raise metrics.refuse(f"has an occupancy above 100%. {_EXPORT}")
    warps = metrics.optional("warps")
    block = metrics.size("block")
    grid = metrics.size("grid")
    threads = block * grid or round(metrics.required("threads"))
    sm_threads = metrics.optional("sm_threads") or (warps and 32 * round(warps / share))
    sms = metrics.optional("sms")
    if not sms and block and warps and (waves := metrics.optional("waves")):
        # Older long forms lack the count. The waves give it, if their two decimals leave no doubt.
        at_once = threads / block / (warps / math.ceil(block / 32))
        fewest = math.ceil(at_once / (waves + 0.005))
        most = math.floor(at_once / max(waves - 0.005, 1e-9))
        sms = fewest if fewest == most else None
    return KernelLaunch(
        name, threads, seconds, share, int(sms or 0) or None, int(sm_threads or 0) or None
    )


def read_profile(path: Path, ncu: Path | None = None) -> list[KernelLaunch]:
    launches = read_launches(profile_text(path, ncu), str(path))
    marks = _marks(launches)
    return [_launch(launch.kernel, _Metrics(launch, marks, str(path))) for launch in launches]
