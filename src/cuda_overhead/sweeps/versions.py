"""The overhead of each case in each release."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from cuda_overhead.analysis.change import Change
from cuda_overhead.analysis.estimate import estimate
from cuda_overhead.errors import InputError, MeasurementError
from cuda_overhead.measure.process import CaseFailure
from cuda_overhead.measure.rounds import Progress
from cuda_overhead.protocol import CaseInfo, Setup
from cuda_overhead.releases.by_time import Patience, measure_changes
from cuda_overhead.releases.diff import Scope
from cuda_overhead.releases.environments import VERSION, Environment, environment_for
from cuda_overhead.releases.interleave import Times
from cuda_overhead.releases.pair import Pair
from cuda_overhead.results.metadata import machine_metadata
from cuda_overhead.sweeps.database import Database, Layout, Record
from cuda_overhead.tools import require_tool

_NUMBERS = ("overhead_ns", "low_ns", "high_ns", "python_ns", "ratio", "ratio_low", "ratio_high")
# A letter before each version and hash keeps a spreadsheet from making a date or number of it.
LAYOUT = Layout(
    "versions-1",
    [
        "machine", "driver", "version", "case", "status", *_NUMBERS, "anchor", "source", "python",
        "processor", "date", "reason",
    ],
    frozenset(_NUMBERS),
)  # fmt: skip


def _tagged(version: str) -> str:
    if not (match := VERSION.fullmatch(version)):
        raise InputError(f"{version!r} is not a cuda-bindings version. Write it like 13.0.3.")
    return f"v{match[1]}{'.0' if match[1].count('.') == 1 else ''}"


def _record(
    case: CaseInfo, row: Change, rounds: Sequence[Times], loss: CaseFailure | None
) -> Record:
    record: Record = {"case": case.id, "source": f"h{case.source_hash}"}
    if row.change is None:
        return record | {"status": loss and loss.verdict, "reason": loss and loss.reason}
    python = [times[1, "python"] for times in rounds]
    found = estimate([t[1, "cpp"] for t in rounds] if case.twin else python, python, paired=True)
    record |= {"status": "ok", "reason": None, "python_ns": found.arm_ns}
    if case.twin:
        low, high = found.interval or (None, None)
        record |= {"overhead_ns": found.overhead_ns, "low_ns": low, "high_ns": high}
    if row.change <= -1:
        return record | {"reason": "the twin's noise hides its overhead, so it has no ratio"}
    ratios = (None if change is None else 1 + change for change in (row.change, row.low, row.high))
    return record | dict(zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True))


def measure_release(
    environments: Sequence[Environment],
    cases: Sequence[CaseInfo],
    setup: Setup,
    rounds: int,
    progress: Progress,
) -> list[Record]:
    """Interleave the anchor, which is first, with a release."""
    pair = Pair(environments, cases, setup)
    pair.prepare()
    rows, times = measure_changes(pair, Patience(rounds=rounds, budget_seconds=0), progress)
    found = pair.finish(rows, "time", setup.driver)
    for warning in found.warnings:
        progress.warn(warning)
    anchor, release = pair.samplers
    losses = anchor.lost | release.lost
    records = {
        case.id: _record(case, row, times[case.id], losses.get(case.id))
        for case, row in zip(cases, found.rows, strict=True)
    }
    if alone := [case for case in cases if case.id in anchor.lost.keys() - release.lost.keys()]:
        no_ratio = dict.fromkeys(("ratio", "ratio_low", "ratio_high"))
        if environments[0] is not environments[1]:
            for record in measure_release([environments[1]] * 2, alone, setup, rounds, progress):
                reason = record["reason"] or "the anchor cannot run it, so it has no ratio"
                records[record["case"]] = record | no_ratio | {"reason": reason}
    return list(records.values())


def sweep_versions(
    path: Path,
    versions: Sequence[str],
    anchor: str | None,
    scope: Scope,
    rounds: int,
    progress: Progress,
) -> list[Record]:
    """Measure what the database lacks, and return its records of these versions and cases."""
    versions = list(dict.fromkeys(map(_tagged, versions)))
    database = Database(path, LAYOUT)
    held = database.open()
    require_tool("uv")
    choice, setup = scope.open(progress)
    cases = scope.cases(setup, _installed(versions, scope, progress) if scope.case_files else ())
    machine = machine_metadata()
    where = {"machine": f"m{machine['machine_id']}", "driver": choice.kind}
    where["python"] = f"v{platform.python_version()}"

    def is_ours(record: Record) -> bool:
        return all(record[key] == value for key, value in where.items())

    held = [record for record in held if is_ours(record) and record["status"] != "failed"]
    anchor = _choose_anchor(anchor, held)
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
            records = measure_release([base or head, head], missing, setup, rounds, progress)
            anchor = anchor or version
        except MeasurementError as error:
            progress.warn(f"{version}: {error}")
            records = [{"case": "", "status": "failed", "reason": str(error)}]
        shared = {**where, "version": version, "anchor": anchor, "date": str(date.today())}
        shared["processor"] = str(machine.get("cpu_model_name", ""))
        stale = {(version, name) for name in ("", *(record["case"] for record in records))}
        database.save(
            [record | shared for record in records],
            lambda old, stale=stale: is_ours(old) and (old["version"], old["case"]) in stale,  # type: ignore[misc]
        )
    wanted = {(version, name) for version in versions for name in ("", *(c.id for c in cases))}
    return [r for r in database.read() if is_ours(r) and (r["version"], r["case"]) in wanted]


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
