"""The cases that reach the driver by another route than cuda.bindings."""

import importlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from cuda_overhead.bench.cases.bench import Bench
from cuda_overhead.bench.cases.declare import Case, Status
from cuda_overhead.bench.model import Form
from cuda_overhead.bench.routes import route_files


def _private_copy(module: ModuleType) -> dict[str, Any]:
    """Copy a module's functions. CPython tunes each call site to its callee, so that routes which
    shared a loop would keep undoing each other's tuning."""
    names = dict(vars(module))
    for name, value in vars(module).items():
        if inspect.isfunction(value) and value.__module__ == module.__name__:
            names[name] = FunctionType(value.__code__.replace(), names)
    return names


def _run(function: FunctionType, route: str, bench: Bench) -> Status:
    """A file that serves several routes takes the route's name too."""
    return function(*(bench, route)[: function.__code__.co_argcount])


def route_cases(cases: Mapping[str, Case]) -> dict[Form, Case]:
    """A route has a form of each case whose name its file gives to a function."""
    found = {}
    for route, file in sorted(route_files().items(), key=lambda item: item[0].place):
        module = importlib.import_module(f"cuda_overhead.benchmarks.routes.{file}")
        functions = _private_copy(module)
        for case_id, case in cases.items():
            if function := functions.get(case_id.partition(".")[2]):
                found[Form(case_id, route.name)] = replace(
                    case,
                    body=partial(_run, function, route.name),
                    calls=("",) * len(case.calls or ()) if route.own_calls else case.calls,
                    raises=route.raises,
                    faster=None,
                    framework=route.framework,
                    needs_gpu=route.needs_gpu,
                    why_gpu=f"it needs a GPU: {route.name} has NVIDIA's runtime built in",
                    written=function,
                )
    return found
