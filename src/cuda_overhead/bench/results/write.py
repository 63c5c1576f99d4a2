"""A result as pyperf JSON."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict

import pyperf

from cuda_overhead.bench import model
from cuda_overhead.stats.series import Series


def _as_text(seconds: Sequence[float]) -> str:
    return " ".join(f"{value * 1e9:.5g}" for value in seconds)


def _benchmark(name: str, series: Series, shared: model.Metadata) -> pyperf.Benchmark:
    facts = {**shared, "name": name, "unit": "second", "calls": series.calls, "batch": series.batch}
    facts |= {key: getattr(series, field) for key, field in model.SERIES_TEXTS.items()}
    facts["source_hash_version"] = series.source_hash and series.hash_version
    facts["quiet_quantile"] = series.quantile
    facts["twin"] = series.twin or model.NO_TWIN
    runs = []
    for round_ in series.rounds:
        metadata = {**facts, "loops": round_.loops, "round": round_.number, "date": round_.date}
        if round_.references:
            metadata["reference_kind"] = model.REFERENCE_KIND
            metadata["reference_slices"] = _as_text(round_.references)
            metadata["watch_slices"] = _as_text(round_.watch)
            metadata["watch_loops"] = round_.watch_loops or None
        runs.append(
            pyperf.Run(
                round_.values,
                warmups=[(round_.loops, value) for value in round_.warmups],
                metadata={key: value for key, value in metadata.items() if value not in (None, "")},
                collect_metadata=False,
            )
        )
    return pyperf.Benchmark(runs)


def to_json(result: model.Result) -> bytes:
    """Encode a result that has at least one series, which pyperf requires."""
    unmeasured = {str(name): asdict(why) for name, why in result.unmeasured.items()}
    # pyperf's metadata is flat, so the unmeasured cases are JSON inside one string.
    shared = {
        **result.metadata,
        model.FORMAT_KEY: model.FORMAT_VERSION,
        "unmeasured": json.dumps(unmeasured),
    }
    benchmarks = [_benchmark(str(name), series, shared) for name, series in result.series.items()]
    text = io.StringIO()
    pyperf.BenchmarkSuite(benchmarks).dump(text)
    return text.getvalue().encode()
