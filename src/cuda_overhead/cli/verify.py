"""Show that each case and its C++ twin make the same calls, with the same arguments."""

import argparse
import sys

from cuda_overhead.cli import options as shared

EXAMPLE = "cuda-overhead verify -b launch"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_routes(parser)
    shared.add_format(parser)
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.measure.selection import choose_cases
    from cuda_overhead.proofs.verify import verify
    from cuda_overhead.protocol import Setup
    from cuda_overhead.report.proofs import verify_report
    from cuda_overhead.report.render import render

    launch, setup = shared.launch_from(options), Setup("checking", case_files=options.cases)
    findings = verify(choose_cases(launch, setup, options.benchmark, options.via), setup, launch)
    render(verify_report(findings), options.format, sys.stdout)
    return int(any(finding.verdict == "failed" for finding in findings))
