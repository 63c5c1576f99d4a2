"""The cases that reach the driver by another route than cuda.bindings."""

import importlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from cuda_overhead.cases.bench import Bench
from cuda_overhead.cases.declare import Case, Status
from cuda_overhead.naming import BINDINGS, ROUTES, with_route


def _private_copy(module: ModuleType) -> dict[str, Any]:
    """Copy a module's functions. CPython tunes each call site to its callee, so that routes which
    shared a loop would keep undoing each other's tuning."""
    names = dict(vars(module))
    for name, value in vars(module).items():
        if inspect.isfunction(value) and value.__module__ == module.__name__:
            names[name] = FunctionType(value.__code__.replace(), names)
    return names


def _run(function: FunctionType, route: str, bench: Bench) -> Status:
    return function(bench, route)


def route_cases(cases: Mapping[str, Case]) -> dict[str, Case]:
    """A route has a form of each case whose name it gives to a function."""
    found = {}
    for route in (name for name in ROUTES if name != BINDINGS):
        is_core = route == "cuda.core"
        file = "cuda_core" if is_core else "by_hand"
        functions = _private_copy(
            importlib.import_module(f"cuda_overhead.benchmarks.routes.{file}")
        )
        for case_id, case in cases.items():
            if function := functions.get(case_id.partition(".")[2]):
                found[with_route(case_id, route)] = replace(
                    case,
                    body=partial(_run, function, route),
                    calls=("",) if is_core else case.calls,
                    faster=None,
                    written=function,
                )
    return found
