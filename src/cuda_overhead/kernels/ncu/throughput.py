"""Each kernel's throughput over events, by the model that CERN's traccc uses.

A launch that fills k waves takes as long as one that fills ceil(k), so with other events running
beside it, it would cost only k / ceil(k) of its duration.
"""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from cuda_overhead.support.errors import InputError

DEFAULT_DELIMITER = "ccl_kernel"


@dataclass(frozen=True)
class KernelLaunch:
    kernel: str
    threads: int
    seconds: float
    occupancy: float
    sms: int | None = None
    threads_per_sm: int | None = None


@dataclass(frozen=True)
class Model:
    sms: int | None = None  # given, these take the place of the profile's
    threads_per_sm: int | None = None
    delimiter: str | None = None


@dataclass(frozen=True)
class Throughput:
    """A kernel's throughput and latency, in seconds. Its fields are the JSON keys."""

    name: str
    throughput: float
    throughput_dev: float
    rec_throughput: float
    rec_throughput_dev: float
    latency: float
    latency_dev: float
    events: int
    launches: int
    median_duration: float


def _strip_last(text: str, opening: str, closing: str) -> str:
    """Take a bracketed part off the end."""
    depth = 0
    for index in reversed(range(len(text) if text.endswith(closing) else 0)):
        depth += (text[index] == closing) - (text[index] == opening)
        if depth == 0:
            return text[:index] or text
    return text


def short_name(kernel: str) -> str:
    return _strip_last(kernel.removeprefix("void "), "(", ")")


def _spellings(kernel: str) -> set[str]:
    bare = _strip_last(_strip_last(short_name(kernel), "<", ">"), "[", "]")
    return {kernel, short_name(kernel), bare, re.split("::| ", bare)[-1]}


def reciprocal_throughput(launch: KernelLaunch, sms: int, threads_per_sm: int) -> float:
    # ncu rounds the occupancy. Left at 33.33%, exactly one wave would count as a little over one.
    resident: float = threads_per_sm * launch.occupancy
    whole_warps = 32 * round(resident / 32)
    if abs(resident - whole_warps) <= threads_per_sm * 0.0001:
        resident = whole_warps or resident
    waves = launch.threads / (sms * Fraction(resident))
    return launch.seconds * float(waves / math.ceil(waves))


def _events(
    launches: Sequence[KernelLaunch], delimiter: str | None, warnings: list[str]
) -> list[list[KernelLaunch]]:
    name = delimiter or DEFAULT_DELIMITER
    marks = {
        kernel for kernel in {launch.kernel for launch in launches} if name in _spellings(kernel)
    }
    starts = [index for index, launch in enumerate(launches) if launch.kernel in marks]
    if not starts and delimiter:
        names = ", ".join(list(dict.fromkeys(short_name(one.kernel) for one in launches))[:5])
        raise InputError(
            f"the profile has no kernel {delimiter!r} to delimit events. It has {names}."
        )
    if not starts:
        return [[launch] for launch in launches]
    if starts[0]:
        warnings.append(f"Launches before the first {name} are left out: {starts[0]}.")
    return [list(launches[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]


def _device_figure(
    given: int | None, found: Sequence[int | None], flag: str, warnings: list[str]
) -> list[int]:
    """A figure for each launch. One that lacks it takes the others', if they agree."""
    known = set(filter(None, found))
    if given and known - {given}:
        warnings.append(f"{flag} {given} is used, but the profile says {min(known - {given})}.")
    if not given and None in found and len(known) != 1:
        raise InputError(f"the profile does not give the figure for {flag}. Give that flag.")
    return [given or own or min(known) for own in found]


def _mean_and_deviation(values: Sequence[float]) -> tuple[float, float]:
    return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else 0.0


def throughputs(
    launches: Sequence[KernelLaunch], model: Model
) -> tuple[list[Throughput], list[str]]:
    """The rows, and the warnings. A kernel's figures are over the events that it ran in."""
    warnings: list[str] = []
    sms = _device_figure(model.sms, [one.sms for one in launches], "--num-sm", warnings)
    found = [one.threads_per_sm for one in launches]
    threads = _device_figure(model.threads_per_sm, found, "--num-threads-per-sm", warnings)
    devices = zip(launches, sms, threads, strict=True)
    launches = [replace(one, sms=s, threads_per_sm=t) for one, s, t in devices]
    by_kernel: dict[str, dict[int, list[KernelLaunch]]] = defaultdict(lambda: defaultdict(list))
    for number, event in enumerate(_events(launches, model.delimiter, warnings)):
        for launch in event:
            by_kernel[launch.kernel][number].append(launch)
    uses = Counter(map(short_name, by_kernel))  # overloads keep their parameters
    rows = []
    for kernel, events in by_kernel.items():
        reciprocals = [
            sum(reciprocal_throughput(one, one.sms or 0, one.threads_per_sm or 0) for one in event)
            for event in events.values()
        ]
        durations = [one.seconds for event in events.values() for one in event]
        rows.append(
            Throughput(
                short_name(kernel) if uses[short_name(kernel)] == 1 else kernel,
                *_mean_and_deviation([1 / value for value in reciprocals]),
                *_mean_and_deviation(reciprocals),
                *_mean_and_deviation([sum(one.seconds for one in e) for e in events.values()]),
                len(events),
                len(durations),
                statistics.median(durations),
            )
        )
    return rows, warnings
