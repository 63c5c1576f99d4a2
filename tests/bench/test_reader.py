"""Reading pyperf files as people have them."""

import contextlib
import gzip
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.bench.model import Form
from cuda_overhead.bench.results.read import load
from cuda_overhead.bench.results.write import to_json
from cuda_overhead.support import json_files
from cuda_overhead.support.errors import InputError
from fakes import foreign, result, series

CLEAN = foreign({"a": [[1e-7, 2e-7], [3e-7]], "b": [[4e-7]]})


def read(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.json")
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return load(path)


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n"),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le")),
        gzip.compress(CLEAN.encode("utf-16")),
    ],
    ids=range(7),
)
def test_other_savings_give_the_clean_result(data):
    assert read(data) == read(CLEAN)
    assert read(data).series[Form("a")].nanoseconds() == [
        pytest.approx([100, 200]),
        pytest.approx([300]),
    ]


def test_one_benchmark_keeps_its_name_at_the_root():
    text = {
        "version": "1.0",
        "metadata": {"name": "x"},
        "benchmarks": [{"runs": [{"values": [1]}]}],
    }
    assert list(read(json.dumps(text)).series) == [Form("x")]


def test_a_benchmark_with_only_calibration_is_listed():
    assert "calibration" in read(foreign({"a": [[1.0]], "b": []})).unmeasured[Form("b")].reason


REFUSED = {
    "line 1 column 1": "",
    "use the .bak file": CLEAN[:200],
    "can't decode": CLEAN.replace("a", "é").encode("cp1252"),
    "pyperf convert": json.dumps({**json.loads(CLEAN), "version": 6}),
    "gzip data is cut": gzip.compress(CLEAN.encode())[:-20],
    "not valid JSON": "case,ns\na,1\n",
    "Google Benchmark": '{"context": {}, "benchmarks": [{"name": "x"}]}',
    "not a pyperf result": "[1, 2]",
    "not 'second'": foreign({"a": [[1.0]]}, unit="byte"),
    "holds nan": foreign({"a": [[float("nan")]]}),
    "holds inf": foreign({"a": [[float("inf")]]}),
    "positive": foreign({"a": [[-1.0]]}),
    "recursion": "[" * 100_000,
    "over the limits": "[" * 2_000_000,
    "Upgrade": foreign({"a": [[1.0]]}, cuda_overhead_format=2),
    "no values": foreign({"a": []}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(cli, cause):
    data = REFUSED[cause]
    Path("bad.json").write_bytes(data if isinstance(data, bytes) else data.encode())
    Path("good.json").write_text(CLEAN)
    done = cli("compare", "good.json", "bad.json")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert "bad.json" in done.err
    assert cause in done.err


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(json_files, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacked"):
        read(gzip.compress(b" " * (4 << 20)))


@given(st.integers(1, len(CLEAN) - 1))
def test_a_file_cut_anywhere_is_refused(length):
    with pytest.raises(InputError, match="not valid JSON"):
        read(CLEAN[:length])


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
junk = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(st.data(), junk)
def test_any_damage_is_read_or_refused(data, value):
    node = document = json.loads(to_json(result("cpp", {"a": 10, "b": 20})))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = value
    with contextlib.suppress(InputError):
        found = read(json.dumps(document))
        assert all(v > 0 for s in found.series.values() for r in s.rounds for v in r.values)


@given(
    st.dictionaries(st.from_regex(r"[a-z._µ]{1,9}", fullmatch=True), st.floats(1, 1e9), min_size=1)
)
def test_what_is_written_is_read_back(costs):
    written = result("cpp", {name: series(ns, rounds=2, calls=3) for name, ns in costs.items()})
    assert read(to_json(written)).series == written.series
