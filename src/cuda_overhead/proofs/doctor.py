"""What this machine and installation can do, and what stands in the way."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from cuda_overhead.analysis.estimate import noise, quiet_cost
from cuda_overhead.analysis.verdict import QUIETER
from cuda_overhead.errors import OverheadError
from cuda_overhead.measure.drivers import choose_driver
from cuda_overhead.measure.process import Launch, Worker
from cuda_overhead.measure.rounds import Sampler
from cuda_overhead.measure.schedule import Effort
from cuda_overhead.protocol import REFERENCE, Setup
from cuda_overhead.tools import TOOLS, find_tool

_NOISY = 0.1
_FACTS = {
    "gpu": "GPU",
    "compute_capability": "compute capability",
    "driver_version": "driver's CUDA version",
    "cuda_bindings_version": "cuda.bindings",
    "nvrtc_version": "NVRTC",
    "python_version": "Python",
    "cpp_compiler": "compiler",
}


@dataclass(frozen=True)
class Diagnosis:
    """Its fields are the keys of the JSON output."""

    check: str
    finding: str
    state: str = "ok"  # ok, note, or problem: nothing can be measured
    remedy: str | None = None


def diagnose(wanted: str, device: int, launch: Launch) -> Iterator[Diagnosis]:
    try:
        yield from _measuring(wanted, device, launch)
    except OverheadError as error:
        yield Diagnosis("measuring", "not possible", "problem", str(error))
    for package in ("cuda-overhead", "pyperf"):
        yield Diagnosis(package, version(package))
    for name, tool in TOOLS.items():
        if path := find_tool(name):
            yield Diagnosis(name, str(path))
        else:
            yield Diagnosis(name, "not found", "note", f"Only for {tool.use}. {tool.remedy}")
    command = [sys.executable, "-I", "-m", "pyperf", "system", "show"]
    yield from read_tuning(subprocess.run(command, capture_output=True, text=True).stdout)


def _measuring(wanted: str, device: int, launch: Launch) -> Iterator[Diagnosis]:
    choice = choose_driver(wanted, launch)
    yield Diagnosis("driver", f"{choice.kind}, because {choice.why}")
    sampler = Sampler([], Setup(choice.build, device), Effort(values=500), partial(Worker, launch))
    sampler.prepare()
    for key, label in _FACTS.items():
        yield Diagnosis(label, sampler.environment[key])
    for problem in filter(None, [sampler.environment.get("warning")]):
        yield Diagnosis("versions", "untested", "note", problem)
    for _ in range(3):
        sampler.run_round()
    yield describe_noise(sampler.control_values(REFERENCE, "cpp"))


def describe_noise(values: list[float]) -> Diagnosis:
    finding = f"the median is {noise(values):.1%} above the quiet cost, {quiet_cost(values):.0f} ns"
    if noise(values) > _NOISY:
        return Diagnosis("noise", finding, "note", QUIETER)
    return Diagnosis("noise", finding)


def read_tuning(report: str) -> Iterator[Diagnosis]:
    """Turn the output of `pyperf system show` into a row for each setting."""
    parts = re.split(r"^(.+)\n=+\n", report, flags=re.MULTILINE)
    sections = {
        title: [line.split(": ", 1) for line in text.splitlines() if ": " in line]
        for title, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    advice: dict[str, list[str]] = {}
    for name, text in sections.get("Advices", []):
        advice.setdefault(name, []).append(text)
    for name, state in sections.get("System state", []):
        remedy = ". ".join(advice.pop(name, [])) or None
        yield Diagnosis(f"tuning: {name}", state, "note" if remedy else "ok", remedy)
    for name, texts in advice.items():
        yield Diagnosis(f"tuning: {name}", "not tuned", "note", ". ".join(texts))
    if "System state" not in sections:
        yield Diagnosis("tuning", "unknown", "note", "Run `pyperf system show`")
