"""Verifying the chosen cases, and showing the findings."""

from dataclasses import asdict

from cuda_overhead.bench.engine import read_catalogue, select
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.verify.findings import verify
from cuda_overhead.cli.commands.verify import Options
from cuda_overhead.output import Column, Document, Table, show
from cuda_overhead.output.phrases import VERDICT, cases_count, tally


def execute(options: Options) -> int:
    launch, setup = options.workers.launch(), Setup("checking", 0, options.selection.case_files)
    cases = select(read_catalogue(launch, setup), options.selection.patterns, options.via)
    records = [asdict(finding) for finding in verify(cases, setup, launch).values()]
    verdicts = [record["verdict"] for record in records]
    compared = Column("calls compared", lambda record: record["calls_compared"] or None, str)
    document = Document(
        ["Driver: host, in its checking build. Nothing is timed."],
        [Table([Column("case", "id"), compared, VERDICT], records)],
        f"{cases_count(len(records))}: {tally(verdicts, ('passed', 'failed'))}",
        {"driver": "host"},
        "cases",
        records,
    )
    show(document, options.format)
    return int("failed" in verdicts)
