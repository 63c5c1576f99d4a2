"""The checks of `selftest`, as a document."""

from collections.abc import Sequence
from dataclasses import asdict

from cuda_overhead.bench.drivers import Choice
from cuda_overhead.bench.model import LANGUAGE_NAMES
from cuda_overhead.bench.selftest.trials import Check
from cuda_overhead.output import Column, Document, Table
from cuda_overhead.output.phrases import INTERVAL, VERDICT
from cuda_overhead.support.records import Record
from cuda_overhead.support.units import format_target


def _loop(check: Record) -> str:
    shape = f"batches of {check['batch']}" if check["batch"] else "long loop"
    if check["pause_ns"]:
        shape = f"{format_target(check['pause_ns'])} in {check['pause_every']:,} calls"
    return f"{LANGUAGE_NAMES[check['side']]}, {shape}"


def checks_document(checks: Sequence[Check], driver: Choice) -> Document:
    result = Column("check", lambda check: "passed" if check["passed"] else "failed")
    columns = [
        Column("loop", _loop),
        Column("planted", "nominal_ns", "{:.0f} ns".format),
        Column("real", "real_ns", "{:.0f} ns".format),
        Column("measured", "measured_ns", lambda ns: f"{round(ns, 1) + 0.0} ns"),
        INTERVAL,
        VERDICT,
        result,
    ]
    records = [asdict(check) for check in checks]
    passed = sum(check.passed for check in checks)
    return Document(
        [f"Driver: {driver.kind}, because {driver.why}."],
        [Table(columns, records, state=result.value)],
        f"{passed} of {len(checks)} checks passed",
        {"driver": driver.kind, "passed": passed == len(checks)},
        "checks",
        records,
        ["driver"],
    )
