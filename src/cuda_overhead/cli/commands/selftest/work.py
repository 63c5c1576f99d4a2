"""Running the trials, and showing the checks."""

from collections.abc import Sequence
from dataclasses import asdict

from cuda_overhead.bench.drivers import Choice, choose_driver
from cuda_overhead.bench.engine import Member
from cuda_overhead.bench.model import LANGUAGE_NAMES
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.selftest.pauses import check_pauses
from cuda_overhead.bench.selftest.trials import Check, selftest
from cuda_overhead.cli.commands.selftest import Options
from cuda_overhead.output import Column, Document, Messages, Table, show
from cuda_overhead.output.phrases import INTERVAL, VERDICT
from cuda_overhead.stats.verdict import QUIETER
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_target


def _loop(check: Record) -> str:
    shape = f"batches of {check['batch']}" if check["batch"] else "long loop"
    if check["pause_ns"]:
        shape = f"{format_target(check['pause_ns'])} in {check['pause_every']:,} calls"
    return f"{LANGUAGE_NAMES[check['side']]}, {shape}"


def _document(checks: Sequence[Check], driver: Choice) -> Document:
    result = Column("check", lambda check: "passed" if check["passed"] else "failed")
    columns = [
        Column("loop", _loop),
        Column("planted", "nominal_ns", "{:.0f} ns".format),
        Column("real", "real_ns", "{:.0f} ns".format),
        Column("measured", "measured_ns", lambda ns: f"{round(ns, 1) + 0.0} ns"),
        *(INTERVAL, VERDICT, result),
    ]
    records, passed = [asdict(check) for check in checks], sum(check.passed for check in checks)
    return Document(
        [f"Driver: {driver.kind}, because {driver.why}."],
        [Table(columns, records, state=result.value)],
        f"{passed} of {len(checks)} checks passed",
        {"driver": driver.kind, "passed": passed == len(checks)},
        "checks",
        records,
        ["driver"],
    )


def execute(options: Options) -> int:
    driver = choose_driver(options.hardware.driver, launch := options.workers.launch())
    with Messages(options.workers.verbosity) as messages:
        messages.say(driver.announcement)
        member = Member(launch, Setup(driver.build, options.hardware.device))
        checks = selftest(member, messages) + check_pauses(driver, member, messages)
    show(_document(checks, driver), options.format)
    if all(check.passed for check in checks):
        return 0
    messages.warn(f"figures from this machine may be wrong just now. {QUIETER}.")
    return 1
