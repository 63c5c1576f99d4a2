"""The findings of `verify`, as a document."""

from collections.abc import Iterable
from dataclasses import asdict

from cuda_overhead.bench.verify.findings import Finding
from cuda_overhead.output import Column, Document, Table
from cuda_overhead.output.phrases import VERDICT, cases_count, tally


def findings_document(findings: Iterable[Finding]) -> Document:
    records = [asdict(finding) for finding in findings]
    verdicts = [record["verdict"] for record in records]
    compared = Column("calls compared", lambda record: record["calls_compared"] or None, str)
    return Document(
        ["Driver: host, in its checking build. Nothing is timed."],
        [Table([Column("case", "id"), compared, VERDICT], records)],
        f"{cases_count(len(records))}: {tally(verdicts, ('passed', 'failed'))}",
        {"driver": "host"},
        "cases",
        records,
    )
