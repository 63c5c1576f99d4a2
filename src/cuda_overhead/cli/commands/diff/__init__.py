"""The options of `diff`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.support import parsing

EXAMPLE = "cuda-overhead diff main . --check --format md"
TAKES_SETTINGS = True
_SPEC = (
    "a git revision, a folder, a cuda-bindings version, a wheel, a requirement, a Python "
    "interpreter, a result file or a profile"
)
METRICS = ("time", "instructions")  # each is the METRIC of a module by_NAME in this package


class Options(NamedTuple):
    base: str = flags.plain(metavar="BASE", help=_SPEC)
    head: str = flags.plain(metavar="HEAD", help="likewise")
    selection: shared.Selection = flags.NESTED
    project: Path | None = flags.plain(
        "--project",
        type=parsing.folder,
        metavar="DIR",
        help="the folder that revisions are of (default: the one named, else the current one)",
    )
    via: list[str] = shared.VIA
    hardware: shared.Hardware = flags.NESTED
    metric: str = flags.choice(
        "--metric",
        *METRICS,
        help="default: time. Instructions are counted by valgrind",
    )
    threshold: float = flags.plain(
        "--threshold",
        type=parsing.percentage,
        default=0.05,
        metavar="PERCENT",
        help="the smallest change that counts (default: 5%%)",
    )
    budget: float = flags.time_limit(
        "--budget", 120, "stop adding rounds for undecided cases after this long"
    )
    rounds: int = shared.rounds_flag(16, "rounds that every case gets")
    explain: bool = flags.switch("--explain", help="say why each case changed, by its instructions")
    check: bool = flags.switch("--check", help="exit 1 if a case is slower, or HEAD goes unchecked")
    strict: bool = flags.switch("--strict", help="--check, and also when noise hides the answer")
    bisect: bool = flags.switch(
        "--bisect", help="exit as `git bisect run` expects: 1 if slower, 125 if HEAD cannot tell"
    )
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED
    settled: list[str] = flags.SETTLED
