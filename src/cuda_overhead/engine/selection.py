"""Which cases a command measures."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from cuda_overhead.engine.client import ask
from cuda_overhead.model import BINDINGS, CORE_CALLS, CaseInfo, Form, Launch
from cuda_overhead.protocol import Catalogue, Setup
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.routes import routes


def read_catalogue(launch: Launch, setup: Setup) -> list[CaseInfo]:
    # A user's file may call the driver as it is imported.
    return ask(launch, Catalogue(), setup if setup.case_files else None)


def select(
    catalogue: Sequence[CaseInfo], patterns: Sequence[str], via: Sequence[str] = ()
) -> list[CaseInfo]:
    """The cases that match, and their baselines, by each route.

    With no pattern, these are the user's cases, or those that the routes have, or else all.
    """
    by_form = {case.form: case for case in catalogue}
    cases = [case for case in catalogue if case.route == BINDINGS]
    via = [route for route in routes() if route in via or "all" in via] or [BINDINGS]
    if patterns:
        chosen = {name for pattern in patterns for name in _matching(pattern, cases)}
    else:
        others = set(via) - {BINDINGS}
        chosen = {case.id for case in catalogue if case.from_user or case.route in others}
        chosen = chosen or {case.id for case in cases}
    while baselines := {by_form[Form(name)].baseline or name for name in chosen} - chosen:
        chosen |= baselines
    return [
        by_form.get(Form(case.id, route))
        or replace(case, route=route, unavailable=f"no {route} form of this case is written")
        for case in cases
        if case.id in chosen
        for route in ([BINDINGS] if case.from_user else via)
        if patterns or Form(case.id, route) in by_form
    ]


def _names(case: CaseInfo) -> list[str]:
    return [case.id, *case.id.split(".", 1), *(["core"] if case.id in CORE_CALLS else [])]


def _matching(pattern: str, cases: Sequence[CaseInfo]) -> list[str]:
    if found := [c.id for c in cases if any(fnmatchcase(name, pattern) for name in _names(c))]:
        return found
    raise InputError(
        f"no case matches {pattern!r}.{_suggest(pattern, cases)} "
        "`cuda-overhead run --list` shows them all."
    )


def _suggest(pattern: str, cases: Sequence[CaseInfo]) -> str:
    spellings = {"core": "core"}
    for case in sorted(cases, key=lambda case: (case.id in CORE_CALLS, -len(case.calls))):
        area, _, name = case.id.partition(".")
        spellings |= {area: area, case.id: case.id, name: case.id}
        spellings |= {call.lower(): case.id for call in case.calls}
    nearest = difflib.get_close_matches(pattern.lower(), spellings, n=1, cutoff=0.4)
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""
