"""The options of `census`."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.bench.model import BINDINGS
from cuda_overhead.bench.routes import routes
from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead census --filter 'cuMem*' -o results/census.json"
_MODULES = {name: route.census for name, route in routes().items() if route.census}
_OTHERS = [
    f"{n} takes the functions of {module}" for n, module in _MODULES.items() if n != BINDINGS
]


class Options(NamedTuple):
    patterns: list[str] = flags.repeated(
        "--filter",
        metavar="TEXT|GLOB",
        help="only functions whose names hold this text or match this glob; may be repeated",
    )
    via: str = flags.choice("--via", *_MODULES, help=f"{'; '.join(_OTHERS)} (default: bindings)")
    target: float | None = shared.target_flag("1us")
    check: bool = shared.CHECK
    format: str = shared.FORMAT
    output: Path | None = flags.path("-o", "--output", help="also save it as JSON")
    rounds: int = shared.rounds_flag(12, "rounds")
    workers: shared.WorkerOptions = flags.NESTED
