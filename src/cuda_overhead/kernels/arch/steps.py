"""Kernels' resources, or their measured throughput, for each compute capability."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from cuda_overhead.bench.drivers import describe_gpu
from cuda_overhead.bench.results.metadata import machine_metadata
from cuda_overhead.kernels.arch.profiling import Profiler
from cuda_overhead.kernels.bounds import DEFAULT_BLOCK_SIZE
from cuda_overhead.kernels.compilers import Compiler
from cuda_overhead.kernels.figures import Sources
from cuda_overhead.kernels.occupancy import capability
from cuda_overhead.support import git
from cuda_overhead.support.database import Database, Layout
from cuda_overhead.support.errors import InputError, OverheadError
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.records import Record
from cuda_overhead.support.safe_writes import backup_of

_MEASURED = ("throughput", "throughput_dev", "rec_throughput", "rec_throughput_dev")
_SIZES = ("shared_bytes", "stack_bytes", "spill_store_bytes", "spill_load_bytes")
_FIGURES = (*_MEASURED, "registers", *_SIZES, "occupancy", "block_size")
# `cc` is 90 and not 9.0, which a spreadsheet may take for a date.
ARCH_LAYOUT = Layout(
    "arch-1",
    ["cc", "kernel", *_FIGURES, "kind", "status", "commit", "setting", "reason"],
    frozenset(["cc", *_FIGURES]),
)


@dataclass(frozen=True)
class Steps:
    kind: str  # compiled or profiled
    setting: str  # a hash of all but the commit that the figures depend on
    capabilities: Sequence[int]
    take: Callable[[int], list[Record]]


def _setting(*parts: object) -> str:
    return "h" + hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def capabilities_of(compiler: Compiler, highest: str | None, on_gpu: bool) -> list[int]:
    """Return the compiler's targets up to `highest`, which on a GPU is by default its own."""
    if not highest:
        highest = describe_gpu()["compute_capability"] if on_gpu else "999"
    chosen = [cc for cc in compiler.architectures if cc <= capability(highest)]
    if not chosen:
        raise InputError(f"{compiler.name} has no target up to {highest}. Raise --cc.")
    return chosen


def compiling(sources: Sources, capabilities: Sequence[int]) -> Steps:
    def take(cc: int) -> list[Record]:
        kernels = sources.kernels(f"sm_{cc}")
        return [asdict(k) | {"kernel": k.name} for k in kernels]

    compiler = sources.compiler
    texts = [compiler.texts(file) for file in sources.files]
    size = sources.block_size
    # A database may hold rows that ignore launch bounds. They get another setting than these.
    bounded = [size] if re.search("__launch_bounds__|__block_size__", repr(texts)) else []
    setting = _setting(texts, compiler.name, compiler.flags, size or DEFAULT_BLOCK_SIZE, *bounded)
    return Steps("compiled", setting, capabilities, take)


def profiling(profiler: Profiler, capabilities: Sequence[int], progress: Progress) -> Steps:
    def take(cc: int) -> list[Record]:
        rows, warnings = profiler.profile(cc)
        for warning in warnings:
            progress.warn(warning)
        return [asdict(row) | {"kernel": row.name} for row in rows]

    profiler.check()
    words = " ".join([*profiler.build, *profiler.run])
    if not profiler.build and "{cc}" not in words and len(capabilities) > 1:
        progress.warn("with no --build and no {cc}, every step may profile the same binary.")
    if profiler.events != 1 and "{events}" not in words:
        progress.warn("--events has no effect, since no command holds {events}.")
    machine = machine_metadata()["machine_id"]
    setting = _setting(profiler.build, profiler.run, profiler.events, profiler.model, machine)
    return Steps("profiled", setting, capabilities, take)


def commit_of(folder: Path, database: Path, allow_dirty: bool) -> str:
    """Return the folder's commit, with a g first. The database's own files count as no edits."""
    state = git.state(folder, ignoring=[database, backup_of(database)])
    if state and state.dirty and not allow_dirty:
        raise InputError(
            f"{state.root} has uncommitted changes ({state.changes[0]}), so the commit would not "
            "say what was measured. Commit them, put build products in .gitignore, or use "
            "--allow-dirty."
        )
    return f"g{state.commit}{'-dirty' if state.dirty else ''}" if state else "none"


def sweep_architectures(path: Path, steps: Steps, commit: str, progress: Progress) -> list[Record]:
    database = Database(path, ARCH_LAYOUT)
    shared = {"kind": steps.kind, "commit": commit, "setting": steps.setting}

    def is_ours(record: Record, capabilities: Sequence[int] = steps.capabilities) -> bool:
        return record["cc"] in capabilities and all(record[k] == v for k, v in shared.items())

    done = {r["cc"] for r in database.open() if is_ours(r) and r["status"] == "ok"}
    if done and steps.kind == "profiled" and commit == "none":
        progress.warn("outside git, a changed program goes unnoticed. Then name a new database.")
    for cc in steps.capabilities:
        # Nothing says whether a dirty tree is the one that was measured.
        if cc in done and not commit.endswith("-dirty"):
            progress.say(f"sm_{cc}: already in the database")
            continue
        progress.say(f"sm_{cc}")
        try:
            records = [record | {"status": "ok"} for record in steps.take(cc)]
        except OverheadError as error:
            reason = " ".join([str(error), *error.details.split()])[:600]
            progress.warn(f"sm_{cc}: {reason}")
            records = [{"status": "failed", "reason": reason}]
        database.save(
            [r | shared | {"cc": cc} for r in records], partial(is_ours, capabilities=[cc])
        )
    return [record for record in database.read() if is_ours(record)]
