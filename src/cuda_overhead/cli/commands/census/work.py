"""Taking a census, saving it and showing it."""

from cuda_overhead.bench.census.document import census_document
from cuda_overhead.bench.census.survey import take_census
from cuda_overhead.bench.engine import Effort
from cuda_overhead.bench.results.comparison import check_failure
from cuda_overhead.bench.results.metadata import machine_metadata
from cuda_overhead.cli.commands.census import Options
from cuda_overhead.output import Messages, json_bytes, show
from cuda_overhead.stats.verdict import DEFAULT_TARGET_NS
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.safe_writes import require_writable, write_together


def execute(options: Options) -> int:
    if options.output:
        require_writable(options.output)
    effort, target = Effort(options.rounds, values=6), options.target or DEFAULT_TARGET_NS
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
