"""Finding the cases."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from cuda_overhead.cases import controls
from cuda_overhead.cases.declare import Case
from cuda_overhead.cases.sources import python_source, twin_sources
from cuda_overhead.protocol import CaseInfo

_BUILT_IN = "cuda_overhead.benchmarks"


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"cuda_overhead_cases.{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_cases(files: Sequence[str] = ()) -> dict[str, Case]:
    """Import the built-in cases, the controls and the cases in `files`."""
    folder = Path(importlib.import_module(_BUILT_IN).__file__ or "").parent
    areas = sorted(path.stem for path in folder.glob("[!_]*.py"))
    modules = [importlib.import_module(f"{_BUILT_IN}.{area}") for area in areas]
    return {
        f"{module.__name__.rpartition('.')[2]}.{name}": value
        for module in [*modules, controls, *(_import_file(Path(file)) for file in files)]
        for name, value in vars(module).items()
        if isinstance(value, Case)
    }


def describe(case_id: str, case: Case) -> CaseInfo:
    twin = case.twin or (case_id if case_id in twin_sources() else None)
    source = python_source(Path(case.body.__code__.co_filename), case.body.__name__)
    digest = hashlib.sha256((source + twin_sources().get(twin or "", "")).encode()).hexdigest()
    return CaseInfo(case_id, list(case.calls), twin, case.batch, case.slow, digest[:16])
