"""A case's figures and verdict."""

from dataclasses import dataclass

from cuda_overhead.model.arms import BINDINGS, Form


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

    @property
    def form(self) -> Form:
        return Form(self.id, self.via)
