"""Finding the cases."""

import hashlib
import importlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from cuda_overhead.bench import runtime
from cuda_overhead.bench.cases import controls
from cuda_overhead.bench.cases.declare import Case
from cuda_overhead.bench.cases.marks import marks_of
from cuda_overhead.bench.cases.routes import route_cases
from cuda_overhead.bench.cases.sources import (
    TwinPlace,
    further_source,
    python_source,
    twin_source,
    without_budgets,
)
from cuda_overhead.bench.cases.user import WhyNot, add_user_cases
from cuda_overhead.bench.model import CaseInfo, Form, Source
from cuda_overhead.bench.model.budgets import parse_budget
from cuda_overhead.support.installation import benchmarks_folder

_BUILT_IN = "cuda_overhead.benchmarks"


def _declared(module: ModuleType, twins: Mapping[str, TwinPlace]) -> dict[str, Case]:
    area = module.__name__.rpartition(".")[2]
    framework = getattr(module, "FRAMEWORK", None)
    faster = getattr(module, "FASTER", {})
    found = {
        f"{area}.{name}": replace(case, framework=framework, faster=faster.get(name, case.faster))
        for name, case in vars(module).items()
        if isinstance(case, Case)
    }
    return {
        case_id: replace(case, twin=case_id, twin_at=twins[case_id]) if case_id in twins else case
        for case_id, case in found.items()
    }


def load_cases(
    twins: Mapping[str, TwinPlace], files: Sequence[str] = (), why_not: WhyNot = lambda _: None
) -> dict[Form, Case]:
    """Import the built-in cases with their routes, the controls, and the cases in `files`."""
    cases = {name: replace(c, control=True) for name, c in _declared(controls, twins).items()}
    for path in sorted(benchmarks_folder().glob("[!_]*.py")):
        cases |= _declared(importlib.import_module(f"{_BUILT_IN}.{path.stem}"), twins)
    routed = route_cases({name: case for name, case in cases.items() if not case.framework})
    add_user_cases(cases, [Path(file) for file in files], why_not)
    return {Form(case_id): case for case_id, case in cases.items()} | routed


def source_of(case: Case) -> Source:
    """The hash is that of version 1, with a second part where that one misses some statements."""
    python = python_source(case.written) if case.written else ""
    cpp = twin_source(case.twin_at) if case.twin_at and not case.control else ""
    kernels = str(case.constants.get("KERNELS")) if "KERNELS" in python else ""
    further = further_source(case.written) if case.written else ""
    texts = (python + cpp + kernels, *filter(None, [further]))
    parts = (without_budgets(text).encode() for text in texts)
    return Source("-".join(hashlib.sha256(part).hexdigest()[:16] for part in parts), python, cpp)


def describe(cases: Mapping[Form, Case]) -> list[CaseInfo]:
    return [
        CaseInfo(
            id=form.case,
            route=form.route,
            calls=list(map(str, case.calls or ())),
            twin=case.twin,
            batch=case.batch or None,
            slow=bool(case.slow),
            source_hash=source_of(case).hash,
            baseline=case.baseline,
            faster=case.faster,
            budget=case.budget and str(parse_budget(case.budget)),
            marks=marks_of(case) if case.user_file else [],
            line=case.written.__code__.co_firstlineno if case.written else 0,
            from_user=case.user_file is not None,
            small_batch=case.small_batch,
            framework=bool(case.framework),
            installed=not case.framework or runtime.is_installed(case.framework),
        )
        for form, case in cases.items()
        if not case.control
    ]
