"""Show that the harness recovers delays of known length on this machine."""

import argparse
import sys
from functools import partial

from cuda_overhead.cli import options as shared

EXAMPLE = "cuda-overhead selftest --driver host"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_driver(parser)
    shared.add_format(parser)
    shared.add_worker_options(parser)


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.analysis.verdict import QUIETER
    from cuda_overhead.measure.drivers import choose_driver
    from cuda_overhead.measure.process import Worker
    from cuda_overhead.proofs.selftest import selftest
    from cuda_overhead.protocol import Setup
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.proofs import selftest_report
    from cuda_overhead.report.render import render

    launch = shared.launch_from(options)
    driver = choose_driver(options.driver, launch)
    with Messages(options.verbosity) as messages:
        messages.say(driver.announcement)
        checks = selftest(Setup(driver.build, options.device), partial(Worker, launch), messages)
    render(selftest_report(checks, driver), options.format, sys.stdout)
    if all(check.passed for check in checks):
        return 0
    sys.stdout.flush()
    messages.warn(f"figures from this machine may be wrong just now. {QUIETER}.")
    return 1
