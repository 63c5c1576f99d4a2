"""What this machine and installation can do, and what stands in the way."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version

from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.engine import Effort, Group, Member, Schedule, Timer, WorkerPool
from cuda_overhead.bench.model import REFERENCE, Hardware, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.output import Column, Document, Table
from cuda_overhead.stats.estimate import noise, quiet_cost
from cuda_overhead.stats.verdict import QUIETER
from cuda_overhead.support import cache_limit
from cuda_overhead.support.errors import OverheadError
from cuda_overhead.support.installation import cache_folder
from cuda_overhead.support.programs import run_to_end
from cuda_overhead.support.tools import TOOLS, find_tool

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
    """The outcome of one check. Its fields are the keys of the JSON output."""

    check: str
    finding: str
    state: str = "ok"  # ok, note, or problem: nothing can be measured
    remedy: str | None = None


def diagnosis_document(diagnoses: Iterable[Diagnosis]) -> Document:
    """A row for each diagnosis. The fact `ready` says that none of them is a problem."""
    records = [asdict(each) for each in diagnoses]
    ready = all(record["state"] != "problem" for record in records)
    columns = [Column(key, key) for key in ("check", "state", "finding")]
    table = Table(columns, records, state="state", note="remedy", note_column=1)
    summary = "Ready to measure." if ready else "Not ready to measure."
    return Document([], [table], summary, {"ready": ready}, "checks", records)


def diagnose(hardware: Hardware, launch: Launch) -> Iterator[Diagnosis]:
    """Try a measurement, then look at the tools, the cache and the system's tuning."""
    try:
        yield from _measuring(hardware, launch)
    except OverheadError as error:
        yield Diagnosis("measuring", "not possible", "problem", str(error))
    for package in ("cuda-overhead", "pyperf"):
        yield Diagnosis(package, version(package))
    for name, tool in TOOLS.items():
        if path := find_tool(name):
            yield Diagnosis(name, str(path))
        else:
            yield Diagnosis(name, "not found", "note", f"Only for {tool.use}. {tool.remedy}")
    yield _cache()
    yield from read_tuning(
        run_to_end([sys.executable, "-I", "-m", "pyperf", "system", "show"]).text
    )


def _cache() -> Diagnosis:
    finding = f"{cache_folder()} holds {_size(sum(each.size for each in cache_limit.entries()))}"
    try:
        return Diagnosis("cache", f"{finding}, of at most {_size(cache_limit.limit_bytes())}")
    except OverheadError as error:
        return Diagnosis("cache", finding, "note", str(error))


def _size(count: int) -> str:
    return f"{count / 1e9:.3g} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _measuring(hardware: Hardware, launch: Launch) -> Iterator[Diagnosis]:
    choice = choose_driver(hardware.driver, launch)
    yield Diagnosis("driver", f"{choice.kind}, because {choice.why}")
    member = Member(launch, Setup(choice.build, hardware.device))
    schedule = Schedule([Group((REFERENCE,))], Effort(rounds=3, values=250))
    timer = Timer(WorkerPool({"": member}), schedule)
    timer.calibrate()
    for key, label in _FACTS.items():
        yield Diagnosis(label, member.facts[key])
    if problem := member.facts.get("warning"):
        yield Diagnosis("versions", "untested", "note", problem)
    timer.run()
    yield describe_noise(timer.control_values(REFERENCE))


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
