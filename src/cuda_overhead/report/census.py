"""The report of `census`."""

from collections import Counter
from dataclasses import asdict

from cuda_overhead.census.survey import Census
from cuda_overhead.report.record import Column, Line, Report
from cuda_overhead.report.verdicts import TONES, count_line, describe_setting, show_verdict
from cuda_overhead.units import format_ns, format_range, format_target


def census_report(census: Census, processor: str | None) -> Report:
    setting = {**census.environment, **({"cpu_model_name": processor} if processor else {})}
    heading = [
        "Driver: host, with every call succeeding at once. No figure here is a GPU's.",
        describe_setting(setting),
        *(["Via v2: cuda.bindings._v2.driver."] if census.route == "v2" else []),
        f"Skipped: {census.absent}."
        if census.absent
        else f"Target: {format_target(census.target_ns)} a call. A C++ call that only returns "
        f"takes {format_ns(census.plain_call_ns)}, which is taken off.",
    ]
    columns = [Column("function"), Column("overhead", True), Column("95% interval", True)]
    columns += [Column("verdict"), Column("arguments")]
    lines = [
        Line(
            [
                entry.name,
                format_ns(entry.overhead_ns),
                format_range(entry.low_ns, entry.high_ns),
                show_verdict(entry.verdict),
                entry.arguments or "",
            ],
            entry.reason,
            TONES.get(entry.verdict, "muted"),
        )
        for entry in census.entries
    ]
    timed = sum(entry.overhead_ns is not None for entry in census.entries)
    counts = {"within": 0, "over": 0, **Counter(entry.verdict for entry in census.entries)}
    summary = f"{timed} of {len(lines)} functions timed: {count_line(counts, ('within', 'over'))}"
    facts = {
        "driver": "host",
        "target_ns": census.target_ns,
        "plain_call_ns": census.plain_call_ns,
        **{key: setting.get(key) for key in ("cuda_bindings_version", "python_version")},
        "cpu_model_name": processor,
        "via": census.route,
        "reason": census.absent,
    }
    records = [asdict(entry) for entry in census.entries]
    return Report(
        heading, columns, lines, summary, facts, "functions", records, ["driver"], note_column=3
    )
