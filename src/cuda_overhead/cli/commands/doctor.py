"""`doctor`: what this machine and installation can do."""

from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.support.errors import MeasurementError

EXAMPLE = "cuda-overhead doctor --driver gpu --device 1"


class Options(NamedTuple):
    hardware: shared.Hardware = flags.NESTED
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED


def execute(options: Options) -> int:
    from cuda_overhead.bench.doctor import diagnose, diagnosis_document
    from cuda_overhead.output import show

    document = diagnosis_document(diagnose(options.hardware, options.workers.launch()))
    show(document, options.format)
    return 0 if document.facts["ready"] else MeasurementError.exit_status
