"""Explaining some cases: choosing them, counting their instructions and saving the result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.bench.engine import Member, fitted, read_catalogue, select
from cuda_overhead.bench.explain.breakdown import break_down
from cuda_overhead.bench.explain.document import case_record, explain_document, speedscope
from cuda_overhead.bench.model import CaseInfo, Form, Launch, Selection
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.comparison import latest_misses
from cuda_overhead.output import Document, Messages, json_bytes
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.safe_writes import require_writable, write_together


def _setup(selection: Selection) -> Setup:
    return Setup("fast", 0, selection.case_files)


def cases_to_explain(
    selection: Selection, via: Sequence[str], launch: Launch, output_dir: Path
) -> list[CaseInfo]:
    """The cases that are named, or else those that missed in the latest results."""
    catalogue = read_catalogue(launch, _setup(selection))
    if selection.patterns or selection.case_files or via:
        return select(catalogue, selection.patterns, via)
    over = latest_misses(output_dir)
    cases = [case for case in catalogue if case.form in over]
    if not cases:
        raise InputError(
            "no case is named, and none missed in the latest results. Name one with -b."
        )
    return cases


class ExplanationFiles:
    """Where an explanation is saved. Making one refuses a folder that cannot be written."""

    def __init__(self, output_dir: Path) -> None:
        self.document = output_dir / "results" / "explain.json"
        self.stacks = self.document.with_suffix(".speedscope.json")
        require_writable(self.document)
        require_writable(self.stacks)


def explain(
    chosen: Sequence[CaseInfo],
    selection: Selection,
    launch: Launch,
    against: Mapping[str, Launch],
    files: ExplanationFiles,
    messages: Messages,
) -> tuple[Document, bool]:
    """Break the cases down and save that. Return the document, and whether any case failed.

    `against` holds the one release to put beside them, by its name, or nothing.
    """
    cases = [case for case in chosen if not case.unavailable]
    setup = fitted(_setup(selection), cases, launch)
    members = [Member(each, replace(setup)) for each in (launch, *against.values())]
    messages.say(f"Counting instructions under the host driver. Cases: {len(cases)}")
    if setup.frameworks:
        messages.say("A framework takes minutes to load under valgrind.")
    found, *others = break_down(members, cases)
    records = []
    for case in chosen:
        reason = case.unavailable or _why_lost(case.form, members)
        other = others[0].get(case.form) if others else None
        records.append(case_record(case.form, found.get(case.form), other, reason))
    settings = [member.facts for member in members]
    document = explain_document(records, settings, next(iter(against), None))
    written = {files.document: json_bytes(document)}
    if any(each.stacks for each in found.values()):
        written[files.stacks] = speedscope(found)
    if found:
        write_together(written)
        messages.say(f"Wrote {' and '.join(map(str, written))}")
    return document, any(loss.verdict == "failed" for loss in members[0].lost.values())


def _why_lost(form: Form, members: Sequence[Member]) -> str | None:
    losses = [member.lost[form] for member in members if form in member.lost]
    return "; ".join(f"{loss.verdict}: {loss.reason}" for loss in losses) or None
