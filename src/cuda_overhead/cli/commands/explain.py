"""`explain`: where the instructions of a case go."""

from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.support.errors import MeasurementError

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


def execute(options: Options) -> int:
    from cuda_overhead.bench.explain.explanation import ExplanationFiles, cases_to_explain, explain
    from cuda_overhead.gate.environments.checkout import source_checkout
    from cuda_overhead.gate.environments.specs import environment_for
    from cuda_overhead.output import Messages, show

    messages = Messages(options.workers.verbosity)
    files = ExplanationFiles(options.output_dir)
    launch = options.workers.launch()
    spec = options.bindings or source_checkout()
    own = environment_for(spec, launch, messages.say).launch if spec else launch
    cases = cases_to_explain(options.selection, options.via, own, options.output_dir)
    against = {}
    if options.against:
        against[options.against] = environment_for(options.against, launch, messages.say).launch
    document, failed = explain(cases, options.selection, own, against, files, messages)
    show(document, options.format)
    if failed:
        raise MeasurementError("some cases failed. The lines above say why; the others stand.")
    return 0
