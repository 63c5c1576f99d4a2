"""Saying where the instructions of a case go."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.bench.engine import Member, fitted, read_catalogue, select
from cuda_overhead.bench.explain.breakdown import break_down
from cuda_overhead.bench.explain.document import case_record, explain_document, speedscope
from cuda_overhead.bench.model import CaseInfo
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.comparison import latest_misses
from cuda_overhead.cli.commands.explain import Options
from cuda_overhead.gate.environments.checkout import source_checkout
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.environments.specs import environment_for
from cuda_overhead.output import Messages, json_bytes, show
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.safe_writes import require_writable, write_together


def _misses(catalogue: Sequence[CaseInfo], folder: Path) -> list[CaseInfo]:
    over = latest_misses(folder)
    if not (cases := [case for case in catalogue if case.form in over]):
        raise InputError(
            "no case is named, and none missed in the latest results. Name one with -b."
        )
    return cases


def execute(options: Options) -> int:
    messages, launch = Messages(options.workers.verbosity), options.workers.launch()
    saved = options.output_dir / "results" / "explain.json"
    stacks = saved.with_suffix(".speedscope.json")
    require_writable(saved)
    require_writable(stacks)
    spec = options.bindings or source_checkout()
    own = environment_for(spec, launch, messages.say) if spec else Environment(launch)
    patterns, files = options.selection
    catalogue = read_catalogue(own.launch, setup := Setup("fast", 0, files))
    named = patterns or files or options.via
    chosen = (
        select(catalogue, patterns, options.via)
        if named
        else _misses(catalogue, options.output_dir)
    )
    cases = [case for case in chosen if not case.unavailable]
    others = [environment_for(options.against, launch, messages.say)] if options.against else []
    setup = fitted(setup, cases, own.launch)
    members = [Member(each.launch, replace(setup)) for each in (own, *others)]
    messages.say(f"Counting instructions under the host driver. Cases: {len(cases)}")
    if setup.frameworks:
        messages.say("A framework takes minutes to load under valgrind.")
    found, *against = break_down(members, cases)
    records = []
    for case in chosen:
        losses = [member.lost[case.form] for member in members if case.form in member.lost]
        reason = case.unavailable or "; ".join(f"{x.verdict}: {x.reason}" for x in losses) or None
        other = against[0].get(case.form) if against else None
        records.append(case_record(case.form, found.get(case.form), other, reason))
    document = explain_document(records, [member.facts for member in members], options.against)
    written = {saved: json_bytes(document)}
    if any(each.stacks for each in found.values()):
        written[stacks] = speedscope(found)
    if found:
        write_together(written)
        messages.say(f"Wrote {' and '.join(map(str, written))}")
    show(document, options.format)
    if any(loss.verdict == "failed" for loss in members[0].lost.values()):
        raise MeasurementError("some cases failed. The lines above say why; the others stand.")
    return 0
