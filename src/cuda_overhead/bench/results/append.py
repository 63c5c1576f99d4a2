"""Adding a run's rounds to those that a file holds."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cuda_overhead.bench.model import FORMAT_KEY, Form, Metadata, Result, sources_differ
from cuda_overhead.stats.series import Series
from cuda_overhead.support.errors import InputError

# Rounds that differ in any of these do not measure one thing.
_FACTS = (
    "side", "method", "driver", "gpu", "driver_version", "machine_id", "cpu_model_name",
    "cuda_bindings_version", "bindings_commit", "nvrtc_version", "python_version", "cpp_compiler",
    "cpp_flags", "project", "project_commit",
)  # fmt: skip
# pyperf moves to the root of a file whatever all its runs share.
_OF_A_SERIES = (
    "name", "unit", "calls", "source_hash", "source_hash_version", "batch", "twin", "baseline",
    "functions", "calls_made", "faster", "case_warning", "loops", "round", "date",
    "quiet_quantile", "reference_kind", "reference_slices", "watch_slices", "watch_loops",
    "budget",
)  # fmt: skip


def require_same_setting(
    path: Path, held: Result, facts: Metadata, hashes: Mapping[Form, str | None]
) -> None:
    def refuse(cause: str) -> InputError:
        return InputError(f"cannot append to {path}: {cause}. Name another file.")

    if FORMAT_KEY not in held.metadata:
        raise refuse("another harness wrote it")
    for key in _FACTS:
        old = held.metadata.get(key, "none")
        new = facts.get(key, "none")
        if old != new:
            raise refuse(f"its {key} is {old}, and this run's is {new}")
    if held.metadata.get("warning") != facts.get("warning"):
        raise refuse("only one of the two is a smoke test, of single cold iterations")
    for name, series in held.series.items():
        if sources_differ(series, Series((), source_hash=hashes.get(name))):
            raise refuse(f"the source of {name} has changed")


def appended(path: Path, held: Result, new: Result) -> Result:
    """Two sides stay paired if the same runs went into both."""
    hashes = {name: series.source_hash for name, series in new.series.items()}
    require_same_setting(path, held, new.metadata, hashes)
    first = 1 + max(r.number or 0 for series in held.series.values() for r in series.rounds)
    series = dict(held.series)
    for name, own in new.series.items():
        old = series.get(name, Series(()))
        rounds = (
            r if r.number is None else replace(r, number=first + r.number) for r in own.rounds
        )
        series[name] = replace(
            own,
            rounds=(*old.rounds, *rounds),
            warning=own.warning or old.warning,
            quantile=min(own.quantile, old.quantile),
        )
    runs = f"{held.text('run_id')} {new.text('run_id')}"
    metadata = {key: value for key, value in held.metadata.items() if key not in _OF_A_SERIES}
    metadata |= {**new.metadata, "run_id": hashlib.sha256(runs.encode()).hexdigest()[:12]}
    unmeasured = held.unmeasured | new.unmeasured
    return Result(metadata, series, {n: why for n, why in unmeasured.items() if n not in series})
