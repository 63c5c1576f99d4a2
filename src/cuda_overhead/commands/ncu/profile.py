"""The launches in a profile of Nsight Compute."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.commands.ncu.table import RawLaunch, read_launches
from cuda_overhead.stats.throughput import KernelLaunch
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.files import first_bytes
from cuda_overhead.support.programs import run_to_end
from cuda_overhead.support.text_files import decimal_marks, parse_number, read_text
from cuda_overhead.support.tools import require_tool

COLLECT = "--section LaunchStats --section Occupancy --metrics gpu__time_duration.sum"
# Each quantity's names in the long form and the raw one.
_METRICS = {
    "duration": ("Duration", "gpu__time_duration.sum"),
    "occupancy": ("Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"),
    "block": ("Block Size", "launch__block_size"),
    "grid": ("Grid Size", "launch__grid_size"),
    "threads": ("Threads", "launch__thread_count"),
    "sms": ("# SMs", "launch__sm_count", "device__attribute_multiprocessor_count"),
    "sm_threads": ("device__attribute_max_threads_per_multiprocessor",),
    "warps": ("Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle"),
    "waves": ("Waves Per SM", "launch__waves_per_multiprocessor"),
}
_COUNTS = ("block", "grid", "threads", "sms", "sm_threads")
_SECONDS = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
_EXPORT = "LC_ALL=C ncu -i REPORT --csv --page raw --print-units base"


def _text_of(path: Path, ncu: Path | None) -> str:
    if first_bytes(path, 4) != b"NVR\0":
        return read_text(path)
    flags = ["--csv", "--page", "raw", "--print-units", "base"]
    command = [str(require_tool("ncu", ncu)), "-i", str(path.absolute()), *flags]
    done = run_to_end(command, os.environ | {"LC_ALL": "C"}, apart=True)
    if "==ERROR==" in (output := done.text) or done.status:
        raise InputError(
            f"ncu cannot read {path}: it is cut short, or from a newer ncu. Copy it again.",
            output[-600:].strip(),
        )
    return output


def _raw(launch: RawLaunch, quantity: str) -> tuple[str, str] | None:
    found = (launch.metrics.get(name.lower()) for name in _METRICS[quantity])
    return next((cell for cell in found if cell and cell[0].lower() not in ("", "n/a")), None)


def _marks(launches: Sequence[RawLaunch]) -> set[str]:
    """The decimal marks that fit the file. A count such as 1,024 cannot be a fraction."""
    marks = decimal_marks(value for launch in launches for value, _ in launch.metrics.values())
    for launch in launches:
        for text, _ in filter(None, (_raw(launch, quantity) for quantity in _COUNTS)):
            marks = {m for m in marks if (parse_number(text, m) or 0.0).is_integer()} or marks
    return marks


class _Metrics:
    def __init__(self, launch: RawLaunch, marks: set[str], origin: str) -> None:
        self._launch, self._marks, self._origin = launch, marks, origin

    def refuse(self, cause: str) -> InputError:
        return InputError(
            f"cannot read {self._origin}: the launch at line {self._launch.line} {cause}."
        )

    def optional(self, quantity: str) -> float | None:
        if not (cell := _raw(self._launch, quantity)):
            return None
        values = {parse_number(cell[0], mark) for mark in self._marks}
        value = values.pop()
        if values or value is None or value < 0:
            what = "ambiguous" if values else "not a number like the file's others"
            raise self.refuse(
                f"has {cell[0][:30]!r} for {_METRICS[quantity][0]}, which is {what}. Export "
                f"it with `{_EXPORT}`"
            )
        return value

    def required(self, quantity: str) -> float:
        if not (value := self.optional(quantity)):
            names = " or ".join(_METRICS[quantity])
            raise self.refuse(f"lacks the metric {names}. Collect it with `ncu {COLLECT}`")
        return value

    def size(self, quantity: str) -> int:
        shape = self._launch.metrics.get(f"{quantity} size column", ("", ""))[0]
        if match := re.fullmatch(r"\(\s*(\d+)\s*[,;]\s*(\d+)\s*[,;]\s*(\d+)\s*\)", shape):
            return math.prod(map(int, match.groups()))
        return round(self.optional(quantity) or 0)

    def seconds(self) -> float:
        value, (_, unit) = self.required("duration"), _raw(self._launch, "duration") or ("", "")
        if not (match := re.fullmatch(r"([nuµμm]?)s(?:ec(?:ond)?s?)?", unit.lower())):
            raise self.refuse(
                f"has its duration in the unit {unit[:20]!r}. Export it with `{_EXPORT}`"
            )
        return value * _SECONDS[match[1]]


def _launch(name: str, metrics: _Metrics) -> KernelLaunch:
    seconds, share = metrics.seconds(), metrics.required("occupancy") / 100
    if share > 1:
        raise metrics.refuse(f"has an occupancy above 100%. Export it with `{_EXPORT}`")
    warps, waves = metrics.optional("warps"), metrics.optional("waves")
    block, grid = metrics.size("block"), metrics.size("grid")
    threads = block * grid or round(metrics.required("threads"))
    sm_threads = metrics.optional("sm_threads") or (warps and 32 * round(warps / share))
    sms = metrics.optional("sms")
    if not sms and block and warps and waves:
        # Older long forms lack the count. The waves give it, if their two decimals leave no doubt.
        at_once = threads / block / (warps / math.ceil(block / 32))
        fewest = math.ceil(at_once / (waves + 0.005))
        most = math.floor(at_once / max(waves - 0.005, 1e-9))
        sms = fewest if fewest == most else None
    return KernelLaunch(
        name, threads, seconds, share, int(sms or 0) or None, int(sm_threads or 0) or None
    )


def read_profile(path: Path, ncu: Path | None = None) -> list[KernelLaunch]:
    launches = read_launches(_text_of(path, ncu), str(path))
    marks = _marks(launches)
    return [_launch(launch.kernel, _Metrics(launch, marks, str(path))) for launch in launches]
