"""`selftest`: checking that the harness recovers delays of known length."""

from typing import NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead selftest --driver host"


class Options(NamedTuple):
    hardware: shared.Hardware = flags.NESTED
    format: str = shared.FORMAT
    workers: shared.WorkerOptions = flags.NESTED


def execute(options: Options) -> int:
    from cuda_overhead.bench.drivers import choose_driver
    from cuda_overhead.bench.engine import Member
    from cuda_overhead.bench.protocol import Setup
    from cuda_overhead.bench.selftest.document import checks_document
    from cuda_overhead.bench.selftest.pauses import check_pauses
    from cuda_overhead.bench.selftest.trials import selftest
    from cuda_overhead.output import Messages, show
    from cuda_overhead.stats.verdict import QUIETER

    launch = options.workers.launch()
    driver = choose_driver(options.hardware.driver, launch)
    with Messages(options.workers.verbosity) as messages:
        messages.say(driver.announcement)
        member = Member(launch, Setup(driver.build, options.hardware.device))
        checks = selftest(member, messages) + check_pauses(driver, member, messages)
    show(checks_document(checks, driver), options.format)
    if all(check.passed for check in checks):
        return 0
    messages.warn(f"figures from this machine may be wrong just now. {QUIETER}.")
    return 1
