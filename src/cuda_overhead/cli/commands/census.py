"""`census`: timing every function of a route."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.bench.model import BINDINGS
from cuda_overhead.bench.routes import routes
from cuda_overhead.cli import flags, shared
from cuda_overhead.support.errors import MeasurementError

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


def execute(options: Options) -> int:
    from cuda_overhead.bench.census.document import census_document
    from cuda_overhead.bench.census.survey import take_census
    from cuda_overhead.bench.engine import Effort
    from cuda_overhead.bench.results.comparison import check_failure
    from cuda_overhead.bench.results.metadata import machine_metadata
    from cuda_overhead.output import Messages, json_bytes, show
    from cuda_overhead.stats.verdict import DEFAULT_TARGET_NS
    from cuda_overhead.support.safe_writes import require_writable, write_together

    if options.output:
        require_writable(options.output)
    effort = Effort(options.rounds, values=6)
    target = options.target or DEFAULT_TARGET_NS
    with Messages(options.workers.verbosity) as messages:
        launch = options.workers.launch()
        census = take_census(options.patterns, target, effort, launch, messages, options.via)
        if census.absent and options.format in ("csv", "json"):
            messages.warn(f"skipped: {census.absent}")
    document = census_document(census, str(machine_metadata().get("cpu_model_name", "")) or None)
    verdicts = [entry.verdict for entry in census.entries]
    try:
        if options.output and not census.absent:
            write_together({options.output: json_bytes(document)})
    finally:
        status = show(document, options.format, check_failure(verdicts) if options.check else None)
    if "failed" in verdicts:
        raise MeasurementError("some functions failed. Their rows say why; the others stand.")
    return status
