"""Say which driver and tools would be used, and how noisy the machine is."""

import argparse
import sys

from cuda_overhead.cli import options as shared
from cuda_overhead.errors import MeasurementError

EXAMPLE = "cuda-overhead doctor --driver gpu --device 1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_driver(parser)
    shared.add_format(parser)
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.proofs.doctor import diagnose
    from cuda_overhead.report.proofs import doctor_report
    from cuda_overhead.report.render import render

    report = doctor_report(
        list(diagnose(options.driver, options.device, shared.launch_from(options)))
    )
    render(report, options.format, sys.stdout)
    return 0 if report.facts["ready"] else MeasurementError.exit_status
