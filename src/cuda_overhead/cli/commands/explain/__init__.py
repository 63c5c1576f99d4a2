"""The options of `explain`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead explain -b event_record --against 13.1.1"
TAKES_SETTINGS = True


class Options(NamedTuple):
    selection: shared.Selection = flags.NESTED
    via: list[str] = shared.VIA
    bindings: str | None = shared.BINDINGS_SPEC
    against: str | None = flags.plain(
        "--against", metavar="SPEC", help="put another release beside it, as `diff` names one"
    )
    output_dir: Path = shared.OUTPUT_DIR
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED
