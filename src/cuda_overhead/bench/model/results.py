"""What a result file holds, and the row that a case gets from two of them."""

from dataclasses import dataclass, field
from typing import Literal

from cuda_overhead.bench.model.arms import BINDINGS, Form
from cuda_overhead.stats.series import Series

FORMAT_VERSION = 1
FORMAT_KEY = "cuda_overhead_format"
REFERENCE_KIND = "ctypes-abs-1"
VERDICTS = ("within", "over", "inconclusive", "no-twin", "skipped", "failed")
NO_TWIN = "none"  # the `twin` metadata of a case that has none
# Metadata that only our files hold, with the fields of a Series that they fill.
SERIES_TEXTS = {
    key: key for key in ("source_hash", "baseline", "functions", "faster", "calls_made", "budget")
}
SERIES_TEXTS["case_warning"] = "warning"

Metadata = dict[str, str | int | float]


@dataclass(frozen=True)
class Unmeasured:
    verdict: Literal["skipped", "failed", "no-twin"]
    reason: str
    calls: int | None = None


@dataclass(frozen=True)
class Result:
    """One language of one run."""

    metadata: Metadata = field(default_factory=dict)
    series: dict[Form, Series] = field(default_factory=dict)
    unmeasured: dict[Form, Unmeasured] = field(default_factory=dict)

    def text(self, key: str) -> str | None:
        return str(self.metadata[key]) if key in self.metadata else None

    def positive(self, key: str) -> float | None:
        value = self.metadata.get(key)
        return float(value) if isinstance(value, int | float) and 0 < value < 1e30 else None


def sources_differ(one: Series, other: Series) -> bool:
    """A hash of version 1 is the first part of a later one."""
    if one.source_hash is None or other.source_hash is None:
        return False
    parts = min(one.hash_version, other.hash_version)
    return one.source_hash.split("-")[:parts] != other.source_hash.split("-")[:parts]


@dataclass(frozen=True)
class Row:
    """Its fields are the keys of the JSON output. Times are per iteration."""

    id: str
    via: str = BINDINGS
    baseline: str | None = None  # cpp, or the ID of another case
    calls: int | None = None
    cpp_ns: float | None = None
    python_ns: float | None = None
    overhead_ns: float | None = None
    low_ns: float | None = None
    high_ns: float | None = None
    verdict: str = "inconclusive"
    reason: str | None = None
    baseline_ns: float | None = None
    faster: str | None = None  # a case that does the same for less
    sustained_ns: float | None = None  # the overhead with its pauses in, by which it is judged
    sustained_low_ns: float | None = None
    sustained_high_ns: float | None = None
    pause_ns: float | None = None
    pause_every: int | None = None  # iterations
    relative: float | None = None  # the overhead in units of the reference
    depends_on_state: bool = False
    calls_made: str | None = None  # in an iteration, where the code under test chooses them
    budget: str | None = None  # as the case gives it
    budget_ns: float | None = None  # what that allows overhead_ns to be

    @property
    def form(self) -> Form:
        return Form(self.id, self.via)
