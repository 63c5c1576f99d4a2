"""The options of `profile`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.support import parsing

EXAMPLE = "cuda-overhead profile train.py --step train_step -- --epochs 1"
_DEFAULT = Path("results/profile.json")


class Options(NamedTuple):
    script: Path | None = flags.path(nargs="?", metavar="SCRIPT.py")
    module: str | None = flags.plain("-m", metavar="MODULE", help="run a module, as Python does")
    python: Path | None = shared.PYTHON
    step: str | None = flags.plain(
        "--step", metavar="FUNCTION", help="the function that is one step, such as Model.forward"
    )
    warmup: int | None = flags.number(
        "--warmup-steps", least=0, help="default: the first, and any slow ones that follow it"
    )
    timeout: float | None = flags.plain(
        "--timeout",
        type=parsing.seconds,
        metavar="SECONDS",
        help="stop the program after this long",
    )
    allowed: list[Path] = shared.ALLOW_WRITES
    output: Path = flags.path("-o", "--output", default=_DEFAULT, help=f"default: {_DEFAULT}")
    format: str = shared.FORMAT
    rest: list[str] = flags.AFTER_DASHES
