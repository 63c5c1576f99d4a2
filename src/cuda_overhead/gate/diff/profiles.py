"""A diff of two saved profiles, per step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cuda_overhead.bench.model import ROLES, Form, Unmeasured
from cuda_overhead.bench.results.read import read_document
from cuda_overhead.gate.diff.bisect import Untestable
from cuda_overhead.gate.diff.change import Change, Evidence, absent_change, build_change
from cuda_overhead.output import Column, Document, Table, phrases
from cuda_overhead.profiler.profile import SHARED_CPU, Profile, is_profile, parse_profile
from cuda_overhead.profiler.sentences import amount, driver_sentence
from cuda_overhead.stats.constants import DRIFT, REFERENCE_DRIFT
from cuda_overhead.stats.interval import change_between_runs
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.units import format_ns

_SHOWN = 10
_COUNTS = {
    "CUDA calls": "calls_per_step",
    "launches": "launches_per_step",
    "waits": "waits_per_step",
    "copies": "copies_per_step",
}


def read_profiles(specs: Sequence[str], files: Sequence[str]) -> list[Profile]:
    """Empty if neither is a profile. `files` are the specs that name a saved file."""
    documents = {spec: read_document(Path(spec)) for spec in files}
    found = {
        spec: parse_profile(spec, data) for spec, data in documents.items() if is_profile(data)
    }
    for spec in specs if found else ():
        if spec not in found:
            raise InputError(f"{spec} is no profile, and the other is. Name two saved profiles.")
    return [found[spec] for spec in specs if found]


def _failure(profile: Profile) -> str | None:
    """Why a profile does not show what its program costs."""
    if profile.ended:
        return profile.ended
    if not profile.calls or profile.calls_per_step == 0:
        return "Its steps made no CUDA call." if profile.calls else "It made no CUDA call."
    return None


def require_steps(specs: Sequence[str], profiles: Sequence[Profile], bisect: bool) -> None:
    """A program that failed before its first step ended gets a row instead."""
    if len({profile.driver for profile in profiles}) > 1:
        raise InputError("one profile is a GPU's, and one the host driver's. Make both alike.")
    for role, spec, profile in zip(ROLES, specs, profiles, strict=True):
        if not (profile.step_ns and profile.steps) and not _failure(profile):
            error = Untestable if bisect and role == "head" else InputError
            raise error(f"{spec} has no steps to compare. Profile again with --step.")


def step_change(base: Profile, head: Profile, threshold: float) -> Change:
    """The interval holds the change both as it was timed, and in units of the reference.

    A step's Python follows the machine's state as the reference does, and its waits do not.
    """
    failures = zip(ROLES, map(_failure, (base, head)), strict=True)
    if failed := {role: Unmeasured("failed", why) for role, why in failures if why}:
        return absent_change(Form("step"), failed)
    old, new = base.step_ns or 1, head.step_ns or 1
    found, why = Evidence(old, new, new / old - 1), "there are too few steps. Profile a longer run"
    shared = [r for r, p in zip(ROLES, (base, head), strict=True) if p.cpu_wait_share > SHARED_CPU]
    if shared:
        why = f"{shared[0].upper()} shared its CPU. Profile it again, alone"
    elif (
        base.reference_ns
        and head.reference_ns
        and None not in (base.step_error_ns, head.step_error_ns)
    ):
        errors = (base.step_error_ns or 0) / old + (head.step_error_ns or 0) / new
        margin = 1 + 2 * errors + DRIFT - REFERENCE_DRIFT  # with the latter, it comes to DRIFT
        is_alike = (base.python_version, base.format) == (head.python_version, head.format)
        reference_ratio = head.reference_ns / base.reference_ns if is_alike else 1
        interval = change_between_runs([new / old / margin, new / old * margin], reference_ratio)
        found = replace(found, interval=interval)
        why = "the machine's state, or the steps' spread, may explain it. Profile both again"
    return build_change(Form("step"), replace(found, undecided=why), threshold)


def _lines(profiles: Sequence[Profile]) -> list[dict[str, object]]:
    """Lines go by their text, since an edit moves them."""
    times = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for own, profile in zip(times, profiles, strict=True):
        for line in profile.lines:
            own.update({(Path(line.file).name, line.source): line.time_ns})
    if len({profile.program for profile in profiles}) > 1:  # such as before.py and after.py
        old, new = (Path(profile.program).name for profile in profiles)
        times[0].update({(new, key[1]): times[0].pop(key) for key in [*times[0]] if key[0] == old})
    keys = sorted(
        {*times[0], *times[1]}, key=lambda key: (-abs(times[1][key] - times[0][key]), key)
    )
    return [
        {"file": key[0], "source": key[1], "base": times[0].get(key), "head": times[1].get(key)}
        for key in keys
    ]


def profiles_document(
    profiles: Sequence[Profile], labels: Sequence[str], change: Change, threshold: float
) -> Document:
    counts = [
        {"name": name, **{role: getattr(p, key) for role, p in zip(ROLES, profiles, strict=True)}}
        for name, key in _COUNTS.items()
    ]
    timed, records = [Column(role.upper(), role, format_ns) for role in ROLES], [asdict(change)]
    changes = [Column(key, key, phrases.percent) for key in ("change", "low", "high")]
    lines = _lines(profiles)
    tables = [
        Table(
            [Column("per step", lambda _: "host time"), *timed, *changes, phrases.MARKED_VERDICT],
            records,
            note=lambda row: row["reason"],
        ),
        Table([Column("per step", "name"), *(Column(r.upper(), r, amount) for r in ROLES)], counts),
        Table(
            [Column("file", "file"), *timed, Column("source", lambda row: row["source"][:70])],
            lines[:_SHOWN],
            "The lines that changed most",
        ),
    ]
    warnings = [
        f"In {role.upper()}: {text}"
        for role, profile in zip(ROLES, profiles, strict=True)
        for text in filter(None, [profile.ended, *profile.warnings])
    ]
    heading = [
        driver_sentence(profiles[0]),
        *(f"{role.upper()}: {label}" for role, label in zip(ROLES, labels, strict=True)),
    ]
    heading += [f"Threshold: {100 * threshold:g}%.", *(f"Warning: {text}" for text in warnings)]
    facts = {
        "metric": "time",
        "unit": "ns",
        "paired": False,
        "driver": "host",
        "threshold": threshold,
    }
    more = {"warnings": warnings, "counts": counts, "lines": lines}
    return Document(heading, tables, "", facts | more, "cases", records, list(facts)[:4])
