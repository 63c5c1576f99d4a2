"""`sweep versions`: filling a database with each case's overhead in each release."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.commands import sweep

EXAMPLE = sweep.EXAMPLE


class Options(NamedTuple):
    database: Path = shared.DATABASE
    versions: list[str] = flags.plain(
        nargs="+",
        metavar="VERSION",
        help="of cuda-bindings, or a range: 12.9.0..13.5.1, or 13.0.0..",
    )
    anchor: str | None = flags.plain(
        "--anchor",
        metavar="VERSION",
        help="the release that every step is timed beside (default: the database's, or the first)",
    )
    selection: shared.Selection = flags.NESTED
    hardware: shared.Hardware = flags.NESTED
    rounds: int = shared.rounds_flag(16, "rounds of each step")
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED


def execute(options: Options) -> int:
    from cuda_overhead.cli.sweeps import show_sweep
    from cuda_overhead.gate.diff.scope import Scope
    from cuda_overhead.gate.versions.document import versions_document
    from cuda_overhead.gate.versions.sweep import sweep_versions
    from cuda_overhead.output import Messages

    scope = Scope(options.selection, options.hardware, options.workers.launch())
    with Messages(options.workers.verbosity) as messages:
        records = sweep_versions(
            options.database, options.versions, options.anchor, scope, options.rounds, messages
        )
    return show_sweep(versions_document(records), options.format)
