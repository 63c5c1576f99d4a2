"""Reading measured overheads from a run's files or a census."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cuda_overhead.analysis.binding_cost import Measured
from cuda_overhead.analysis.comparison import compare
from cuda_overhead.errors import InputError
from cuda_overhead.naming import BINDINGS
from cuda_overhead.results.read import parse_result, read_document, with_partner


def is_census(document: Any) -> bool:
    return isinstance(document, dict) and document.get("schema") == 1 and "functions" in document


def _from_census(path: Path, functions: Any) -> list[Measured]:
    try:
        timed = [row for row in functions if row["overhead_ns"] is not None]
        found = [
            Measured("census", (str(row["name"]),), float(row["overhead_ns"])) for row in timed
        ]
        if all(abs(one.overhead_ns) < 1e12 for one in found):
            return found
    except (TypeError, KeyError, ValueError):
        pass
    raise InputError(
        f"cannot read {path}: its rows are damaged. Run `cuda-overhead census -o` again."
    )


def read_costs(paths: Sequence[Path]) -> list[Measured]:
    found = []
    for path in paths:
        document: Any = read_document(path)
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
                calls = tuple((pair[1].series[row.id].functions or "").split())
                found.append(Measured(row.id, calls, max(0, row.overhead_ns), comparison.driver))
    return found
