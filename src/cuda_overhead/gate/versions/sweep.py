"""Filling a database with the overhead of each case in each release."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from cuda_overhead.bench.engine import fitted
from cuda_overhead.bench.results.metadata import machine_metadata
from cuda_overhead.gate.diff.scope import Scope
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.environments.specs import environment_for
from cuda_overhead.gate.versions.changes import time_steps, with_changes
from cuda_overhead.gate.versions.layout import VERSIONS_LAYOUT
from cuda_overhead.gate.versions.measuring import measure_release
from cuda_overhead.gate.versions.names import expanded, tagged
from cuda_overhead.support.database import Database
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.progress import Progress
from cuda_overhead.support.records import Record
from cuda_overhead.support.tools import require_tool


def sweep_versions(
    path: Path,
    specs: Sequence[str],
    wanted_anchor: str | None,
    scope: Scope,
    rounds: int,
    progress: Progress,
) -> list[Record]:
    """Measure what the database lacks, and return its records of these versions and cases."""
    versions = list(dict.fromkeys(v for spec in specs for v in expanded(spec)))
    database = Database(path, VERSIONS_LAYOUT)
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
    anchor = _choose_anchor(wanted_anchor, held)
    done = {(record["version"], record["case"], record["source"]) for record in held}
    for version in versions:
        missing = [c for c in cases if (version, c.id, f"h{c.source_hash}") not in done]
        if not missing:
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
        save([record | shared for record in records])
    wanted = {(version, name) for version in versions for name in ("", *(c.id for c in cases))}

    def ours() -> list[Record]:
        return [r for r in database.read() if is_ours(r) and (r["version"], r["case"]) in wanted]

    installed = partial(environment_for, launch=scope.launch, say=progress.say)
    for records in time_steps(ours(), cases, setup, installed, rounds, progress):
        save(records)
    return with_changes(ours())


def _installed(versions: Sequence[str], scope: Scope, progress: Progress) -> list[Environment]:
    found = []
    for version in versions:
        with suppress(MeasurementError):  # its own step records why
            found.append(environment_for(version, scope.launch, progress.say))
    return found


def _choose_anchor(wanted: str | None, held: Sequence[Record]) -> str | None:
    """Return the anchor that is wanted or held. With neither, the first that works becomes it."""
    earlier: str | None = next((record["anchor"] for record in held if record["anchor"]), None)
    if wanted and earlier and tagged(wanted) != earlier:
        raise InputError(
            f"the database's ratios for this machine are to {earlier}. Drop --anchor, or name a "
            "new database."
        )
    return tagged(wanted) if wanted else earlier
