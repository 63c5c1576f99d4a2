"""Loading users' case files."""

import ast
import difflib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.bench import runtime
from cuda_overhead.bench.cases.declare import BATCH, UNNAMED, Case
from cuda_overhead.bench.cases.sources import python_source
from cuda_overhead.bench.model import area_of
from cuda_overhead.support.errors import InputError, describe_exception

WhyNot = Callable[[BaseException], str | None]  # why an error is the host driver's, if it is


class _SourceLoader(importlib.machinery.SourceFileLoader):
    def path_stats(self, path: str) -> dict[str, float]:
        # No cached bytecode: it goes by the second and the size, and could hide a quick edit.
        raise OSError


def _import(path: Path) -> dict[str, object]:
    name = f"cuda_overhead_case_file_{path.stem.replace('.', '_')}"
    spec = importlib.util.spec_from_file_location(name, path, loader=_SourceLoader(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the user's own modules
    spec.loader.exec_module(module)
    return vars(module)


def _load(path: Path, why_not: WhyNot) -> dict[str, Case]:
    """The file's cases by name."""
    tree = None
    try:
        tree = ast.parse(path.read_bytes(), str(path))
        cases = {name: value for name, value in _import(path).items() if isinstance(value, Case)}
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a user's file may raise anything
        if tree is None and not isinstance(error, SyntaxError):
            raise InputError(f"cannot read {path}: {error}. Name a Python file in UTF-8.") from None
        cause = describe_exception(error, str(path))
        if not (tree and (obstacle := why_not(error))):
            missing = isinstance(error, ModuleNotFoundError)
            remedy = (
                "Install it, or set PYTHONPATH" if missing else "Correct the file and run again"
            )
            raise InputError(f"{cause.rstrip('.')}. {remedy}.") from None
        why = f"{obstacle}. Here the file does not even import: {cause}"
        cases = {
            name: Case(lambda _: None, needs_gpu=True, why_gpu=why, framework=UNNAMED)
            for name in runtime.case_names(tree)
        }
    except BaseException as error:  # pytest.importorskip raises one that is no Exception
        if not (tree and type(error).__name__ == "Skipped"):
            raise
        why = f"its file skips itself: {error}"
        cases = {name: Case(lambda _: None, skipped=why) for name in runtime.case_names(tree)}
    if not cases:
        raise InputError(f"{path} declares no case. Put @case on a function: see docs/cases.md.")
    names = runtime.imported_names(tree)
    by_helper = runtime.imported() and not names  # then any case may use it
    return {
        name: replace(case, framework=UNNAMED)
        if by_helper or (case.written and runtime.is_used(names, python_source(case.written)))
        else case
        for name, case in cases.items()
    }


def _resolve(name: str, choices: Collection[str], case_id: str, what: str) -> str:
    area = case_id.rpartition(".")[0]
    matches = [c for c in choices if c in (name, f"{area}.{name}")]
    matches = matches or [c for c in choices if c.partition(".")[2] == name]
    if len(matches) == 1:
        return matches[0]
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.4)
    hint = f"Did you mean {nearest[0]}?" if nearest else "`cuda-overhead run --list` shows them."
    raise InputError(f"{case_id} names the {what} {name!r}, and there is no such case. {hint}")


def _link(case_id: str, cases: dict[str, Case], seen: tuple[str, ...] = ()) -> Case:
    """Fill in what a case takes from its baseline."""
    case = cases[case_id]
    if case_id in seen:
        raise InputError(f"{case_id} is its own baseline. Give it another one.")
    rows = [name for name in cases if not cases[name].control]
    count = 1
    batch = BATCH
    if case.twin:
        twins = [name for name in rows if cases[name].twin == name]
        twin = _resolve(case.twin, twins, case_id, "twin")
        case = replace(case, twin=twin, twin_at=cases[twin].twin_at)
        count = len(cases[twin].calls or ())
        batch = 1 if cases[twin].batch == 1 else BATCH
    if case.baseline:
        case = replace(case, baseline=_resolve(case.baseline, rows, case_id, "baseline"))
        count = len(_link(case.baseline or "", cases, (*seen, case_id)).calls or ())
    if case.faster:
        case = replace(case, faster=_resolve(case.faster, rows, case_id, "faster case"))
    case = replace(case, batch=batch) if case.batch is None else case
    return replace(case, calls=("",) * count) if case.calls is None else case


def add_user_cases(cases: dict[str, Case], paths: Sequence[Path], why_not: WhyNot) -> None:
    added = []
    for path in paths:
        area = area_of(path)
        for name, case in _load(path, why_not).items():
            if (case_id := f"{area}.{name}") in cases:
                raise InputError(f"the ID {case_id} is taken. Rename {path.name} or the function.")
            cases[case_id] = replace(case, user_file=str(path))
            added.append(case_id)
    cases |= {case_id: _link(case_id, cases) for case_id in added}
