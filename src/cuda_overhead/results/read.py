"""Reading any pyperf file as a Result.

pyperf's own loader accepts infinities, is quadratic in the number of benchmarks, and reports a bad
file with a traceback, so the layout is checked here.
"""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cuda_overhead.core_cases import CORE_CALLS
from cuda_overhead.errors import InputError
from cuda_overhead.results.decode import Unreadable, read_json
from cuda_overhead.results.metadata import machine_id
from cuda_overhead.results.model import (
    FORMAT_KEY,
    FORMAT_VERSION,
    HASH_VERSION,
    NO_TWIN,
    Metadata,
    Result,
    Round,
    Series,
    Unmeasured,
)

# Metadata that only our files hold, with the fields of a Series that they fill.
_OWN_TEXTS = {
    "source_hash": "source_hash",
    "baseline": "baseline",
    "functions": "functions",
    "faster": "faster",
    "case_warning": "warning",
}
_MEASURE_AGAIN = "Run the benchmark again"


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as cause:
        raise InputError(f"cannot read {path}: {cause}.") from None


def read_document(path: Path) -> object:
    with _naming(path):
        return read_json(path)


def parse_result(path: Path, document: object) -> Result:
    with _naming(path):
        return _parse(document)


def load(path: Path) -> Result:
    return parse_result(path, read_document(path))


def with_partner(path: Path, result: Result) -> tuple[Result, Result] | None:
    """A run's two sides, C++ first. The other file lies beside this one, under the other's name."""
    side = result.text("side") or ""
    other_side = {"cpp": "python", "python": "cpp"}.get(side, "")
    other = path.with_name(other_side.join(path.name.rsplit(side or "/", 1)))
    if other == path or not other.is_file() or (partner := load(other)).text("side") != other_side:
        return None
    return (result, partner) if side == "cpp" else (partner, result)


def _expect(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise Unreadable(f"{what} is missing or not as pyperf writes it. {_MEASURE_AGAIN}")
    return value


def _metadata(node: Any, what: str) -> dict[str, Any]:
    """The scalar metadata of the file, a benchmark or a run."""
    _expect(node, dict, what)
    found = _expect(node.get("metadata", node.get("common_metadata", {})), dict, "the metadata")
    for key, value in found.items():
        parts = value if isinstance(value, list) else [value]  # pyperf's tags are a list
        if any(isinstance(part, list | dict) for part in parts):
            raise Unreadable(
                f"the metadata {key[:60]!r} is nested, and pyperf's is flat. Remove it"
            )
    return {key: value for key, value in found.items() if isinstance(value, str | int | float)}


def _parse(document: Any) -> Result:
    if not isinstance(document, dict) or not {"benchmarks", "version"} <= document.keys():
        raise Unreadable(_foreign(document))
    benchmarks = _expect(document["benchmarks"], list, "the list of benchmarks")
    if benchmarks and isinstance(benchmarks[0], dict) and "runs" not in benchmarks[0]:
        raise Unreadable(_foreign(document))
    if str(document["version"]) not in ("1.0", "1", "6", "5"):
        raise Unreadable("its pyperf format version is unknown. Upgrade cuda-overhead")
    root = _metadata(document, "the file")
    version = root.get(FORMAT_KEY, FORMAT_VERSION)
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise Unreadable(
            f"its format version is {str(version)[:20]}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade cuda-overhead"
        )
    series: dict[str, Series] = {}
    unmeasured = _unmeasured(root.get("unmeasured", "{}") if FORMAT_KEY in root else "{}")
    for benchmark in benchmarks:
        name, found = _series(benchmark, root)
        if name in series:
            raise Unreadable(f"it holds {name[:100]!r} twice. Remove one of them")
        if found.rounds:
            series[name] = found
        else:
            unmeasured[name] = Unmeasured("skipped", "it has only calibration runs", found.calls)
    if not series:
        raise Unreadable(f"it holds no values. {_MEASURE_AGAIN}")
    return Result(_file_metadata(root), series, unmeasured)


def _foreign(document: object) -> str:
    keys = document.keys() if isinstance(document, dict) else ()
    tools = {
        "context": "Google Benchmark's JSON",
        "machine_info": "pytest-benchmark's JSON",
        "results": "another tool's JSON",
        "schema": "a report from --format json",
    }
    what = next((f"it looks like {name}, " for key, name in tools.items() if key in keys), "it is ")
    return f"{what}not a pyperf result. Name a file that pyperf or `cuda-overhead run` wrote"


def _file_metadata(root: Metadata) -> Metadata:
    if "hostname" in root:
        return {"machine_id": machine_id(str(root["hostname"])), **root}
    return root


def _count(facts: Mapping[str, Any], key: str) -> int | None:
    value = facts.get(key)
    if not isinstance(value, int | float) or not 0 <= value < 2**63:
        return None
    return int(value) if value == int(value) else None


def _series(benchmark: Any, root: Metadata) -> tuple[str, Series]:
    shared = ChainMap(_metadata(benchmark, "a benchmark"), root)
    runs = _expect(benchmark.get("runs"), list, "a benchmark's list of runs")
    facts = shared.new_child(_metadata(runs[0], "a run")) if runs else shared
    name = _expect(facts.get("name"), str, "a benchmark's name")
    rounds = []
    for run in runs:
        own = shared.new_child(_metadata(run, "a run"))
        if (unit := own.get("unit", "second")) != "second":
            raise Unreadable(
                f"the unit of {name[:100]!r} is {str(unit)[:20]!r}, not 'second'. "
                "Use a result that measures time"
            )
        if values := _expect(run.get("values", run.get("samples", [])), list, "a list of values"):
            date = own.get("date")
            rounds.append(
                Round(
                    _seconds(values, name),
                    _count(own, "round"),
                    _count(own, "loops") or 1,
                    _warmups(run.get("warmups")),
                    date if isinstance(date, str) else None,
                )
            )
    calls = _count(facts, "calls")
    if calls is None:
        calls = CORE_CALLS.get(name)
    twin = str(facts.get("twin", NO_TWIN if calls == 0 else name))
    ours = {key: str(facts[key]) for key in _OWN_TEXTS if key in facts and FORMAT_KEY in root}
    return name, Series(
        tuple(rounds),
        calls,
        batch=_count(facts, "batch"),
        twin=None if twin == NO_TWIN else twin,
        hash_version=_count(facts, "source_hash_version")
        or (1 if "source_hash" in ours else HASH_VERSION),
        **{_OWN_TEXTS[key]: text for key, text in ours.items()},
    )


def _warmups(pairs: Any) -> tuple[float, ...]:
    """No figure depends on them, so those that are not as pyperf writes them are left out."""
    last = (
        (pair[-1] for pair in pairs if type(pair) is list and pair) if type(pairs) is list else ()
    )
    return tuple(value for value in last if type(value) is float and 0 < value < 1e12)


def _seconds(values: list[Any], name: str) -> tuple[float, ...]:
    for value in values:
        # The upper limit also rules out NaN and infinity, and keeps later arithmetic finite.
        if type(value) not in (int, float) or not 0 < value < 1e12:
            shown = repr(value)[:30] if isinstance(value, str | float | None) else "a value"
            raise Unreadable(
                f"{name[:100]!r} holds {shown} where a finite, positive number of seconds belongs. "
                f"{_MEASURE_AGAIN}"
            )
    return tuple(values)


def _unmeasured(text: Any) -> dict[str, Unmeasured]:
    try:
        found = {
            name: Unmeasured(why["verdict"], str(why["reason"]), _count(why, "calls"))
            for name, why in json.loads(text).items()
        }
        if all(why.verdict in ("skipped", "failed", "no-twin") for why in found.values()):
            return found
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    raise Unreadable(f"its list of unmeasured cases is damaged. {_MEASURE_AGAIN}")
