"""`diff`: saying which cases got slower or faster between BASE and HEAD."""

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
METRICS = ("time", "instructions")  # each is the METRIC of a module gate/diff/by_NAME.py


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


def execute(options: Options) -> int:
    from cuda_overhead.gate.diff.bisect import bisect_status
    from cuda_overhead.gate.diff.change import check_failure
    from cuda_overhead.gate.diff.comparison import Request, run_diff
    from cuda_overhead.gate.diff.pair import StopCriteria
    from cuda_overhead.gate.diff.scope import Scope
    from cuda_overhead.output import Messages, show
    from cuda_overhead.support.errors import MeasurementError

    scope = Scope(
        options.selection,
        options.hardware,
        options.workers.launch(),
        options.via,
        by_settings="case_files" in options.settled,
    )
    request = Request(
        base=options.base,
        head=options.head,
        project=options.project,
        scope=scope,
        metric=options.metric,
        criteria=StopCriteria(options.threshold, options.rounds, options.budget),
        explain=options.explain,
        bisecting=options.bisect,
        from_settings=options.settled,
    )
    with Messages(options.workers.verbosity) as messages:
        document, changes = run_diff(request, messages)
    failure = check_failure(changes, options.strict) if options.check or options.strict else None
    status = show(document, options.format, failure)
    if options.bisect:
        return bisect_status(changes)
    if not failure and any(change.failed_in in ("head", "both") for change in changes):
        raise MeasurementError("some cases failed in HEAD. Their rows say why; the others stand.")
    return status
