"""Reading measured overheads from a run's files, a census or a profile."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from cuda_overhead.bench.model import BINDINGS
from cuda_overhead.bench.results.binding_cost import PROFILE, Measured, chosen_case
from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.results.read import parse_result, read_document, with_partner
from cuda_overhead.profiler.profile import is_profile, parse_profile
from cuda_overhead.support.errors import InputError


def is_census(document: Any) -> bool:
    return isinstance(document, dict) and document.get("schema") == 1 and "functions" in document


class _Function(msgspec.Struct):
    name: str
    overhead_ns: Annotated[float, msgspec.Meta(gt=-1e12, lt=1e12)] | None


def _from_census(path: Path, functions: Any) -> list[Measured]:
    try:
        rows = msgspec.convert(functions, list[_Function])
    except msgspec.ValidationError:
        remedy = "Run `cuda-overhead census -o` again"
        raise InputError(f"cannot read {path}: its rows are damaged. {remedy}.") from None
    return [Measured("census", (r.name,), r.overhead_ns) for r in rows if r.overhead_ns is not None]


def read_costs(paths: Sequence[Path], launch_case: str | None) -> list[Measured] | None:
    """None with no file."""
    if launch_case and not paths:
        raise InputError("--launch-case chooses among measured cases. Add --costs FILE.")
    found = []
    for path in paths:
        document: Any = read_document(path)
        if is_profile(document):
            calls = parse_profile(path, document).calls
            found += [
                Measured(PROFILE, (c.name,), c.each_ns) for c in calls if c.each_ns is not None
            ]
            continue
        if is_census(document):
            if document.get("via", BINDINGS) != BINDINGS:
                raise InputError(
                    f"{path} is a census of another route than cuda.bindings.driver, whose costs "
                    "these are. Make one without --via."
                )
            found += _from_census(path, document["functions"])
            continue
        if not (pair := with_partner(path, parse_result(path, document))):
            raise InputError(
                f"{path} holds one side of a run, and an overhead needs both. Name a "
                "results-python.json that lies beside its results-cpp.json, or a census."
            )
        comparison = compare(*pair, None)
        if comparison.objection:
            raise InputError(
                f"{path} and the file beside it are no pair: {comparison.objection}. Run again."
            )
        if not any(series.functions for series in pair[1].series.values()):
            raise InputError(
                f"{path} does not name its cases' calls. Use a file from `cuda-overhead run`."
            )
        for row in comparison.rows:
            if row.via == BINDINGS and row.baseline == "cpp" and row.overhead_ns is not None:
                names = tuple((pair[1].series[row.form].functions or "").split())
                found.append(Measured(row.id, names, max(0, row.overhead_ns), comparison.driver))
    if launch_case:
        chosen_case(found, launch_case)  # refuse a typo before any long work
    return found if paths else None
