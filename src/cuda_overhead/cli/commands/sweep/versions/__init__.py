"""The options of `sweep versions`."""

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
