"""Which cases a command measures."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from cuda_overhead.bench.engine.client import ask
from cuda_overhead.bench.engine.pool import Member, WorkerPool
from cuda_overhead.bench.engine.sampler import Sampler
from cuda_overhead.bench.engine.schedule import ONCE, Group, Schedule
from cuda_overhead.bench.model import BINDINGS, CORE_CALLS, CaseInfo, Form, Launch
from cuda_overhead.bench.protocol import NEEDS_STATE, Catalogue, Setup
from cuda_overhead.bench.routes import routes
from cuda_overhead.bench.worker.instruments.clock import Clock
from cuda_overhead.support.errors import InputError, MeasurementError


def read_catalogue(launch: Launch, setup: Setup) -> list[CaseInfo]:
    # A user's file may call the driver as it is imported.
    return ask(launch, Catalogue(), for_any_code(setup) if setup.case_files else None)


def for_any_code(setup: Setup) -> Setup:
    return replace(setup, driver="program") if setup.driver == "fast" else setup


def fitted(setup: Setup, cases: Sequence[CaseInfo], launch: Launch) -> Setup:
    """Choose the driver's build: the timed one, which adds least, unless a case needs more."""
    if any(case.framework and not case.unavailable for case in cases):
        return replace(for_any_code(setup), frameworks=True)
    if setup.driver != "fast" or not setup.case_files:
        return setup
    member = Member(launch, setup)
    arms = tuple(case.arm() for case in cases if case.from_user)
    try:
        Sampler(
            WorkerPool({"": member}), Schedule([Group(arms)], ONCE), Clock(), dict.fromkeys(arms, 1)
        ).run()
    except InputError:  # the file does not import there
        return for_any_code(setup)
    except MeasurementError:  # such as for a case that this environment lacks. The run will say so
        return setup
    needs_more = any(NEEDS_STATE in loss.reason for loss in member.lost.values())
    return for_any_code(setup) if needs_more else setup


def absent_routes(catalogue: Sequence[CaseInfo]) -> list[str]:
    """The routes whose framework is not installed."""
    return list(
        dict.fromkeys(c.route for c in catalogue if not c.installed and c.route != BINDINGS)
    )


def select(
    catalogue: Sequence[CaseInfo], patterns: Sequence[str], via: Sequence[str] = ()
) -> list[CaseInfo]:
    """The cases that match, and their baselines, by each route.

    With no pattern, these are the user's cases, or those that the routes have, or else all.
    """
    by_form = {case.form: case for case in catalogue}
    cases = [case for case in catalogue if case.route == BINDINGS]
    named = {name for name, route in routes().items() if name in via or route.beside in via}
    every = routes().keys() - absent_routes(catalogue) if "all" in via else set()
    via = [route for route in routes() if route in named | every] or [BINDINGS]
    if patterns:
        chosen = {name for pattern in patterns for name in _matching(pattern, cases)}
    else:
        others = set(via) - {BINDINGS}
        chosen = {case.id for case in catalogue if case.from_user or case.route in others}
        chosen = chosen or {case.id for case in cases if not case.framework}
    while baselines := {by_form[Form(name)].baseline or name for name in chosen} - chosen:
        chosen |= baselines
    return [
        by_form.get(Form(case.id, route))
        or replace(case, route=route, unavailable=f"no {route} form of this case is written")
        for case in cases
        if case.id in chosen
        for route in ([BINDINGS] if case.from_user or case.framework else via)
        if Form(case.id, route) in by_form
        or (patterns and (route in named or not routes()[route].framework))
    ]


def _names(case: CaseInfo) -> list[str]:
    return [case.id, *case.id.split(".", 1), *(["core"] if case.id in CORE_CALLS else [])]


def _matching(pattern: str, cases: Sequence[CaseInfo]) -> list[str]:
    if not pattern.startswith("torch"):  # that area runs only if it is named
        cases = [case for case in cases if case.from_user or not case.framework]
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
