"""The reports of `verify`, `selftest` and `doctor`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from cuda_overhead.measure.drivers import Choice
from cuda_overhead.proofs.doctor import Diagnosis
from cuda_overhead.proofs.selftest import Check
from cuda_overhead.proofs.verify import Finding
from cuda_overhead.protocol import SIDE_NAMES
from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.report.verdicts import cases_count, count_line
from cuda_overhead.units import format_range

_TONES = {"passed": "plain", "ok": "plain", "failed": "bad", "problem": "bad", "note": "unsure"}


def verify_report(findings: Sequence[Finding]) -> Report:
    lines = [
        Line(
            [f.id, str(f.calls_compared or ""), f.verdict], f.reason, _TONES.get(f.verdict, "muted")
        )
        for f in findings
    ]
    counts = {"passed": 0, "failed": 0, **Counter(finding.verdict for finding in findings)}
    return Report(
        ["Driver: host, in its checking build. Nothing is timed."],
        [Column("case"), Column("calls compared", True), Column("verdict")],
        lines,
        f"{cases_count(len(lines))}: {count_line(counts, ('passed', 'failed'))}",
        {"driver": "host"},
        "cases",
        [asdict(finding) for finding in findings],
    )


def selftest_report(checks: Sequence[Check], driver: Choice) -> Report:
    lines = [
        Line(
            [
                f"{SIDE_NAMES[c.side]}, {f'batches of {c.batch}' if c.batch else 'long loop'}",
                *(f"{ns:.0f} ns" for ns in (c.nominal_ns, c.real_ns)),
                f"{round(c.measured_ns, 1) + 0.0} ns",
                format_range(c.low_ns, c.high_ns),
                c.verdict,
                "passed" if c.passed else "failed",
            ],
            c.reason,
            "plain" if c.passed else "bad",
        )
        for c in checks
    ]
    numbers = [Column(title, True) for title in ("planted", "real", "measured", "95% interval")]
    passed = sum(check.passed for check in checks)
    return Report(
        [f"Driver: {driver.kind}, because {driver.why}."],
        [Column("loop"), *numbers, Column("verdict"), Column("check")],
        lines,
        f"{passed} of {len(checks)} checks passed",
        {"driver": driver.kind, "passed": passed == len(checks)},
        "checks",
        [asdict(check) for check in checks],
        ["driver"],
    )


def doctor_report(diagnoses: Sequence[Diagnosis]) -> Report:
    lines = [Line([d.check, d.state, d.finding], d.remedy, _TONES[d.state]) for d in diagnoses]
    ready = all(diagnosis.state != "problem" for diagnosis in diagnoses)
    return Report(
        [],
        [Column("check"), Column("state"), Column("finding")],
        lines,
        "Ready to measure." if ready else "Not ready to measure.",
        {"ready": ready},
        "checks",
        [asdict(diagnosis) for diagnosis in diagnoses],
        note_column=1,
    )
