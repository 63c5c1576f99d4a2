"""Reading any pyperf file as a Result.

pyperf's own loader accepts infinities, is quadratic in the number of benchmarks, and reports a bad
file with a traceback, so the layout is checked here.
"""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from cuda_overhead.bench import model
from cuda_overhead.bench.results.metadata import machine_id
from cuda_overhead.bench.routes import parse_form
from cuda_overhead.stats.constants import QUIET_QUANTILE
from cuda_overhead.stats.series import HASH_VERSION, Round, Series
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.json_files import Unreadable, read_json

_TOOLS = {
    "context": "Google Benchmark's JSON",
    "machine_info": "pytest-benchmark's JSON",
    "results": "another tool's JSON",
    "schema": "a report from --format json",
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


def parse_result(path: Path, document: object) -> model.Result:
    with _naming(path):
        return _parse(document)


def load(path: Path) -> model.Result:
    return parse_result(path, read_document(path))


def marked(path: Path, mark: str) -> Path:
    stem, suffix, rest = path.name.partition(".json")
    return path.with_name(f"{stem}.{mark}{suffix}{rest}")


def partner_path(path: Path, language: str) -> Path:
    """Where the other language's file lies, beside one of this language."""
    if language not in path.name:
        return marked(path, "cpp" if language == "python" else "python")
    before, _, after = path.name.rpartition(language)
    if before.endswith(".") and (unmarked := path.with_name(before[:-1] + after)).is_file():
        return unmarked
    return path.with_name(before + ("cpp" if language == "python" else "python") + after)


def with_partner(path: Path, result: model.Result) -> tuple[model.Result, model.Result] | None:
    """A run's two results, C++ first."""
    language = result.text("side")
    if language not in model.LANGUAGES or not (other := partner_path(path, language)).is_file():
        return None
    if (partner := load(other)).text("side") in (language, None):
        return None
    return (result, partner) if language == "cpp" else (partner, result)


class _Node(msgspec.Struct, kw_only=True):
    """The file, a benchmark or a run."""

    metadata: dict[str, Any] = {}


class _Run(_Node):
    values: list[Any] = []
    warmups: Any = None


class _Benchmark(_Node):
    runs: list[_Run]


class _File(_Node):
    benchmarks: list[_Benchmark]


def _metadata(node: _Node) -> dict[str, Any]:
    """The scalar values in a node's metadata."""
    found = node.metadata
    for key, value in found.items():
        parts = value if isinstance(value, list) else [value]  # pyperf's tags are a list
        if any(isinstance(part, list | dict) for part in parts):
            raise Unreadable(
                f"the metadata {key[:60]!r} is nested, and pyperf's is flat. Remove it"
            )
    return {key: value for key, value in found.items() if isinstance(value, str | int | float)}


def _parse(document: Any) -> model.Result:
    if not isinstance(document, dict) or not {"benchmarks", "version"} <= document.keys():
        raise Unreadable(_foreign(document))
    try:
        file = msgspec.convert(document, _File)
    except msgspec.ValidationError as error:
        damaged = f"it is not as pyperf writes it ({error}). {_MEASURE_AGAIN}"
        raise Unreadable(_foreign(document) if _TOOLS.keys() & document else damaged) from None
    if str(document["version"]) not in ("1.0", "1"):  # some JSON tools write 1.0 as 1
        raise Unreadable(
            "its pyperf format is not version 1.0. Save it again with `pyperf convert FILE -o NEW`"
        )
    root = _metadata(file)
    version = root.get(model.FORMAT_KEY, model.FORMAT_VERSION)
    if version not in (model.FORMAT_VERSION, str(model.FORMAT_VERSION)):
        raise Unreadable(
            f"its format version is {str(version)[:20]}, and this release reads "
            f"{model.FORMAT_VERSION}. Upgrade cuda-overhead"
        )
    series: dict[model.Form, Series] = {}
    unmeasured = _unmeasured(root.get("unmeasured", "{}") if model.FORMAT_KEY in root else "{}")
    for benchmark in file.benchmarks:
        name, found = _series(benchmark, root)
        if (form := parse_form(name)) in series:
            raise Unreadable(f"it holds {name[:100]!r} twice. Remove one of them")
        if found.rounds:
            series[form] = found
        else:
            unmeasured[form] = model.Unmeasured(
                "skipped", "it has only calibration runs", found.calls
            )
    if not series:
        raise Unreadable(f"it holds no values. {_MEASURE_AGAIN}")
    return model.Result(_file_metadata(root), series, unmeasured)


def _foreign(document: object) -> str:
    keys = document.keys() if isinstance(document, dict) else ()
    what = next(
        (f"it looks like {name}, " for key, name in _TOOLS.items() if key in keys), "it is "
    )
    return f"{what}not a pyperf result. Name a file that pyperf or `cuda-overhead run` wrote"


def _file_metadata(root: model.Metadata) -> model.Metadata:
    if "hostname" in root:
        return {"machine_id": machine_id(str(root["hostname"])), **root}
    return root


def _count(facts: Mapping[str, Any], key: str) -> int | None:
    value = facts.get(key)
    if not isinstance(value, int | float) or not 0 <= value < 2**63:
        return None
    return int(value) if value == int(value) else None


def _series(benchmark: _Benchmark, root: model.Metadata) -> tuple[str, Series]:
    shared = ChainMap(_metadata(benchmark), root)
    runs = benchmark.runs
    facts = shared.new_child(_metadata(runs[0])) if runs else shared
    if not isinstance(name := facts.get("name"), str):
        raise Unreadable(
            f"a benchmark's name is missing or not as pyperf writes it. {_MEASURE_AGAIN}"
        )
    rounds = []
    for run in runs:
        own = shared.new_child(_metadata(run))
        if (unit := own.get("unit", "second")) != "second":
            raise Unreadable(
                f"the unit of {name[:100]!r} is {str(unit)[:20]!r}, not 'second'. "
                "Use a result that measures time"
            )
        if run.values:
            date = own.get("date")
            rounds.append(
                Round(
                    _seconds(run.values, name),
                    _count(own, "round"),
                    _count(own, "loops") or 1,
                    _warmups(run.warmups),
                    date if isinstance(date, str) else None,
                    **_beside_values(own),
                )
            )
    calls = _count(facts, "calls")
    quantile = facts.get("quiet_quantile")
    if calls is None:
        calls = model.CORE_CALLS.get(name)
    twin = str(facts.get("twin", model.NO_TWIN if calls == 0 else name))
    ours = {
        key: str(facts[key])
        for key in model.SERIES_TEXTS
        if key in facts and model.FORMAT_KEY in root
    }
    return name, Series(
        tuple(rounds),
        calls,
        batch=_count(facts, "batch"),
        quantile=quantile if type(quantile) is float and 0 < quantile < 1 else QUIET_QUANTILE,
        twin=None if twin == model.NO_TWIN else twin,
        hash_version=_count(facts, "source_hash_version")
        or (1 if "source_hash" in ours else HASH_VERSION),
        **{model.SERIES_TEXTS[key]: text for key, text in ours.items()},
    )


def _beside_values(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A round's references and its watch. A reference of another kind is in other units."""
    if facts.get("reference_kind") != model.REFERENCE_KIND:
        return {}

    def slices(key: str) -> tuple[float, ...]:
        with suppress(ValueError):
            found = tuple(float(word) / 1e9 for word in str(facts.get(key, "")).split())
            if all(1e-15 < value < 1e12 for value in found):
                return found
        raise Unreadable(f"its {key} are damaged. {_MEASURE_AGAIN}")

    watch = slices("watch_slices")
    loops = _count(facts, "watch_loops") or 0
    return {"references": slices("reference_slices"), "watch": watch, "watch_loops": loops}


def _warmups(pairs: Any) -> tuple[float, ...]:
    """A run's warm-up values. No figure depends on them, so malformed ones are left out."""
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


def _unmeasured(text: Any) -> dict[model.Form, model.Unmeasured]:
    try:
        found = msgspec.convert(json.loads(text), dict[str, model.Unmeasured])
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError):
        raise Unreadable(f"its list of unmeasured cases is damaged. {_MEASURE_AGAIN}") from None
    return {parse_form(name): why for name, why in found.items()}
