"""The overhead of each case in each release."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import partial

from packaging.version import Version

from cuda_overhead.bench.engine import fitted
from cuda_overhead.bench.model import CaseInfo
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.bench.results.metadata import machine_metadata
from cuda_overhead.cli.commands.sweep.versions import Options
from cuda_overhead.cli.sweeps import show_sweep
from cuda_overhead.gate.diff.by_time import Times, time_both
from cuda_overhead.gate.diff.change import Evidence
from cuda_overhead.gate.diff.pair import Pair, Patience
from cuda_overhead.gate.diff.scope import Scope
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.environments.releases import releases_between
from cuda_overhead.gate.environments.specs import environment_for, release_named
from cuda_overhead.gate.versions.changes import time_steps, with_changes
from cuda_overhead.gate.versions.layout import RATIOS, VERSIONS_LAYOUT
from cuda_overhead.output import Column, Messages
from cuda_overhead.stats.estimate import estimate
from cuda_overhead.support.database import Database
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.records import Record
from cuda_overhead.support.tools import require_tool
from cuda_overhead.support.units import format_ns


def _tagged(version: str) -> str:
    if not (release := release_named(version)):
        raise InputError(f"{version!r} is not a cuda-bindings version. Write it like 13.0.3.")
    return f"v{release}{'.0' if str(release).count('.') == 1 else ''}"


def _expanded(spec: str) -> list[str]:
    first, dots, last = spec.partition("..")
    if not dots:
        return [_tagged(spec)]
    if not first:
        raise InputError(f"the range {spec} has no start. Write it like 13.0.0..13.2.0.")
    ends = Version(_tagged(first)), Version(_tagged(last)) if last else None
    if not (found := releases_between(*ends)):
        raise InputError(
            f"the index has no release in {spec} for this Python. Put the older end first."
        )
    return [_tagged(str(release)) for release in found]


def _figures(found: Evidence, times: Times) -> Record:
    python, cpp = times["head", "python"], times.get(("head", "cpp"))
    own = estimate(cpp or python, python, paired=True)
    record: Record = {"status": "ok", "reason": None, "python_ns": own.arm_ns}
    if cpp:
        low, high = own.interval or (None, None)
        record |= {"overhead_ns": own.overhead_ns, "low_ns": low, "high_ns": high}
    if found.change is None or found.change <= -1:
        return record | {"reason": "the twin's noise hides its overhead, so it has no ratio"}
    changes = (found.change, *(found.interval or ()))
    return record | {key: 1 + change for key, change in zip(RATIOS, changes, strict=False)}


def measure_release(
    environments: Sequence[Environment],
    cases: Sequence[CaseInfo],
    setup: Setup,
    rounds: int,
    progress: Progress,
) -> list[Record]:
    """Interleave the anchor, which is first, with a release."""
    pair = Pair(environments, cases, setup)
    found = time_both(pair, Patience(rounds=rounds, budget_seconds=0), progress)
    for warning in pair.warnings():
        progress.warn(warning)
    records: dict[str, Record] = {}
    for case in cases:
        record = records[case.id] = {"case": case.id, "source": f"h{case.source_hash}"}
        for loss in pair.losses(case.form).values():
            record |= {"status": loss.verdict, "reason": loss.reason}
        record |= _figures(*found[case.form]) if case.form in found else {}
    alone = [case for case in cases if list(pair.losses(case.form)) == ["base"]]
    if alone and environments[0] is not environments[1]:
        for record in measure_release([environments[1]] * 2, alone, setup, rounds, progress):
            reason = record["reason"] or "the anchor cannot run it, so it has no ratio"
            records[record["case"]] = record | dict.fromkeys(RATIOS) | {"reason": reason}
    return list(records.values())


def execute(options: Options) -> int:
    scope = Scope(options.selection, options.hardware, options.workers.launch())
    with Messages(options.workers.verbosity) as messages:
        records = sorted(_sweep(options, scope, messages), key=lambda record: record["case"])
    columns = [
        Column("case", lambda record: record["case"] or "(the release)"),
        Column("version", lambda record: record["version"].removeprefix("v")),
        Column("overhead", "overhead_ns", format_ns),
        Column("ratio", "ratio", "{:.2f}".format),
        Column(
            "interval",
            lambda r: r["ratio_low"] and f"{r['ratio_low']:.2f} to {r['ratio_high']:.2f}",
            str,
        ),
        Column("changed", "changed"),
    ]
    driver = records[0]["driver"] if records else None
    anchor = next((record["anchor"] for record in records if record["anchor"]), None)
    heading = [f"Driver: {driver}."]
    heading += [f"Ratios are to {anchor[1:]}, timed in the same rounds."] if anchor else []
    return show_sweep(
        heading, columns, {"driver": driver, "anchor": anchor}, records, options.format
    )


def _sweep(options: Options, scope: Scope, progress: Progress) -> list[Record]:
    """Measure what the database lacks, and return its records of these versions and cases."""
    versions = list(dict.fromkeys(v for spec in options.versions for v in _expanded(spec)))
    database = Database(options.database, VERSIONS_LAYOUT)
    held = database.open()
    require_tool("uv")
    choice, setup = scope.open(progress)
    cases = scope.cases(setup, _installed(versions, scope, progress) if setup.case_files else ())
    setup = fitted(setup, cases, scope.launch)
    machine = machine_metadata()
    where = {"machine": f"m{machine['machine_id']}", "driver": choice.kind}
    where["python"] = f"v{platform.python_version()}"

    def is_ours(record: Record) -> bool:
        return all(record[key] == value for key, value in where.items())

    def save(records: Sequence[Record]) -> None:
        stale = {(r["version"], name) for r in records for name in ("", r["case"])}
        database.save(records, lambda old: is_ours(old) and (old["version"], old["case"]) in stale)

    held = [record for record in held if is_ours(record) and record["status"] != "failed"]
    anchor = _choose_anchor(options.anchor, held)
    done = {(record["version"], record["case"], record["source"]) for record in held}
    for version in versions:
        if not (missing := [c for c in cases if (version, c.id, f"h{c.source_hash}") not in done]):
            progress.say(f"{version}: already in the database")
            continue
        # Without its anchor no step can be measured, so that failure ends the sweep.
        base = environment_for(anchor, scope.launch, progress.say) if anchor else None
        try:
            head = environment_for(version, scope.launch, progress.say)
            progress.say(f"{version}: measuring beside {anchor or version}")
            records = measure_release(
                [base or head, head], missing, setup, options.rounds, progress
            )
            anchor = anchor or version
        except MeasurementError as error:
            progress.warn(f"{version}: {error}")
            records = [{"case": "", "status": "failed", "reason": str(error)}]
        shared = {**where, "version": version, "anchor": anchor, "date": str(date.today())}
        shared["processor"] = str(machine.get("cpu_model_name", ""))
        save([record | shared for record in records])
    wanted = {(version, name) for version in versions for name in ("", *(c.id for c in cases))}

    def ours() -> list[Record]:
        return [r for r in database.read() if is_ours(r) and (r["version"], r["case"]) in wanted]

    installed = partial(environment_for, launch=scope.launch, say=progress.say)
    for records in time_steps(ours(), cases, setup, installed, options.rounds, progress):
        save(records)
    return with_changes(ours())


def _installed(versions: Sequence[str], scope: Scope, progress: Progress) -> list[Environment]:
    found = []
    for version in versions:
        with suppress(MeasurementError):  # its own step records why
            found.append(environment_for(version, scope.launch, progress.say))
    return found


def _choose_anchor(wanted: str | None, held: Sequence[Record]) -> str | None:
    """With none wanted and none held, the first release that works becomes the anchor."""
    earlier: str | None = next((record["anchor"] for record in held if record["anchor"]), None)
    if wanted and earlier and _tagged(wanted) != earlier:
        raise InputError(
            f"the database's ratios for this machine are to {earlier}. Drop --anchor, or name a "
            "new database."
        )
    return _tagged(wanted) if wanted else earlier
