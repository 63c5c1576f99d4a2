"""Which cases a run measures."""

import difflib
from collections.abc import Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatchcase

from cuda_overhead.core_cases import CORE_CALLS
from cuda_overhead.errors import InputError
from cuda_overhead.measure.process import Launch, Worker
from cuda_overhead.naming import BINDINGS, ROUTES, split_route, with_route
from cuda_overhead.protocol import CaseInfo, Setup


def read_catalogue(launch: Launch, setup: Setup | None = None) -> list[CaseInfo]:
    """Every case but the controls. A worker imports them, to keep this process free of CUDA."""
    with Worker(launch) as worker:
        if setup and setup.case_files:  # a user's file may call the driver as it is imported
            worker.request("open", setup=asdict(setup))
        return [CaseInfo(**item) for item in worker.request("catalogue")]


def choose_cases(
    launch: Launch, setup: Setup, patterns: Sequence[str], routes: Sequence[str]
) -> list[CaseInfo]:
    return select(read_catalogue(launch, setup), patterns, routes)


def select(
    catalogue: Sequence[CaseInfo], patterns: Sequence[str], routes: Sequence[str] = ()
) -> list[CaseInfo]:
    """The cases that match, and their baselines, by each route.

    With no pattern, these are the user's cases, or those that the routes have, or else all.
    """
    by_id = {case.id: case for case in catalogue}
    cases = [case for case in catalogue if split_route(case.id)[1] == BINDINGS]
    routes = [route for route in ROUTES if route in routes or "all" in routes] or [BINDINGS]
    if patterns:
        chosen = {name for pattern in patterns for name in _matching(pattern, cases)}
    else:
        chosen = {case.id for case in cases if case.from_user}
        if routes != [BINDINGS]:
            others = set(routes) - {BINDINGS}
            chosen |= {case_id for case_id, route in map(split_route, by_id) if route in others}
        chosen = chosen or {case.id for case in cases}
    while baselines := {by_id[name].baseline or name for name in chosen} - chosen:
        chosen |= baselines
    return [
        by_id.get(name := with_route(case.id, route))
        or replace(case, id=name, unavailable=f"no {route} form of this case is written")
        for case in cases
        if case.id in chosen
        for route in ([BINDINGS] if case.from_user else routes)
        if patterns or with_route(case.id, route) in by_id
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
