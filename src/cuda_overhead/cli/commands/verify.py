"""`verify`: checking that each case and its twin make the same calls."""

from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead verify -b launch"
TAKES_SETTINGS = True


class Options(NamedTuple):
    selection: shared.Selection = flags.NESTED
    via: list[str] = shared.VIA
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED


def execute(options: Options) -> int:
    from cuda_overhead.bench.engine import read_catalogue, select
    from cuda_overhead.bench.protocol import Setup
    from cuda_overhead.bench.verify.document import findings_document
    from cuda_overhead.bench.verify.findings import verify
    from cuda_overhead.output import show

    launch = options.workers.launch()
    setup = Setup("checking", 0, options.selection.case_files)
    cases = select(read_catalogue(launch, setup), options.selection.patterns, options.via)
    findings = verify(cases, setup, launch).values()
    show(findings_document(findings), options.format)
    return 1 if any(finding.verdict == "failed" for finding in findings) else 0
