"""Finding the cases."""

import hashlib
import importlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from cuda_overhead.cases import controls
from cuda_overhead.cases.declare import Case
from cuda_overhead.cases.routes import route_cases
from cuda_overhead.cases.sources import further_source, python_source, twin_sources
from cuda_overhead.cases.user import add_user_cases
from cuda_overhead.naming import SMALL_BATCHES
from cuda_overhead.protocol import CaseInfo

_BUILT_IN = "cuda_overhead.benchmarks"
_SMALL_BATCH = 8


def _declared(module: ModuleType) -> dict[str, Case]:
    area = module.__name__.rpartition(".")[2]
    found = {f"{area}.{name}": c for name, c in vars(module).items() if isinstance(c, Case)}
    return {id_: replace(c, twin=id_) if id_ in twin_sources() else c for id_, c in found.items()}


def load_cases(files: Sequence[str] = (), on_host: bool = False) -> dict[str, Case]:
    """Import the built-in cases with their routes, the controls, and the cases in `files`."""
    folder = Path(importlib.import_module(_BUILT_IN).__file__ or "").parent
    cases = _declared(controls)
    for path in sorted(folder.glob("[!_]*.py")):
        cases |= _declared(importlib.import_module(f"{_BUILT_IN}.{path.stem}"))
    cases |= route_cases(cases)
    add_user_cases(cases, [Path(file) for file in files], on_host)
    return cases | {
        case_id + SMALL_BATCHES: replace(case, batch=small)
        for case_id, case in cases.items()
        if (small := _small_batch(case))
    }


def _small_batch(case: Case) -> int | None:
    """A built-in case has batches only if it enqueues work. Any case of a user's may do so."""
    if case.slow or case.batch == 1 or not (case.batch or case.user_file):
        return None
    return min(_SMALL_BATCH, max(1, case.batch // 4)) if case.batch else _SMALL_BATCH


def sources(case: Case) -> tuple[str, str, str]:
    """A hash of both sides' source, then the Python and the C++.

    The hash is that of version 1, with a second part where that one misses some statements.
    """
    python = python_source(case.written) if case.written else ""
    cpp = twin_sources().get(case.twin or "", "")
    kernels = str(case.constants.get("KERNELS")) if "KERNELS" in python else ""
    further = further_source(case.written) if case.written else ""
    parts = (text.encode() for text in (python + cpp + kernels, *filter(None, [further])))
    return "-".join(hashlib.sha256(part).hexdigest()[:16] for part in parts), python, cpp


def _describe(case_id: str, cases: dict[str, Case]) -> CaseInfo:
    case = cases[case_id]
    small = cases.get(case_id + SMALL_BATCHES)
    return CaseInfo(
        id=case_id,
        calls=list(case.calls or ()),
        twin=case.twin,
        batch=case.batch or None,
        slow=case.slow,
        source_hash=sources(case)[0],
        baseline=case.baseline,
        faster=case.faster,
        from_user=case.user_file is not None,
        small_batch=small.batch if small else None,
    )


def describe(cases: dict[str, Case]) -> list[CaseInfo]:
    """The cases that get a row."""
    return [
        _describe(case_id, cases)
        for case_id in cases
        if not case_id.startswith("controls.") and not case_id.endswith(SMALL_BATCHES)
    ]
