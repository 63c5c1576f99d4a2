"""A case as the parent knows it, without importing it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from cuda_overhead.bench.model.arms import BINDINGS, LANGUAGES, ArmId, Form, Language


class Mark(NamedTuple):
    """One of pytest's markers."""

    name: str
    arguments: list[object]
    keywords: dict[str, object]


@dataclass(frozen=True)
class CaseInfo:
    id: str
    calls: list[str]
    twin: str | None
    batch: int | None
    slow: bool
    source_hash: str
    route: str = BINDINGS
    baseline: str | None = None  # another Python case, in place of a twin
    faster: str | None = None
    from_user: bool = False
    small_batch: int | None = None  # it is also timed in batches of this size
    unavailable: str | None = None  # why it cannot run
    framework: bool = False  # it runs through one, and so needs a host driver that keeps state
    installed: bool = True  # its framework
    budget: str | None = None
    marks: list[Mark] = field(default_factory=list, compare=False)
    line: int = 0

    @property
    def form(self) -> Form:
        return Form(self.id, self.route)

    @property
    def languages(self) -> tuple[Language, ...]:
        return LANGUAGES if self.twin else ("python",)

    @property
    def is_watched(self) -> bool:
        """In every round, for rare pauses. A built-in case is watched if a glance shows one."""
        return self.from_user and not self.slow

    def arm(self, language: Language = "python", environment: str = "") -> ArmId:
        return ArmId(self.id, self.route, language, environment)


class Source(NamedTuple):
    hash: str
    python: str
    cpp: str


class CaseFailure(Exception):
    """A case failed, crashed or hung. Its worker may be spoiled, and must not be used again."""

    verdict: Literal["failed", "skipped"] = "failed"

    def __init__(self, arm: ArmId, reason: str) -> None:
        super().__init__(f"{arm.form}: {reason}")
        self.arm = arm
        self.reason = reason


class CaseSkipped(CaseFailure):
    """A case cannot run here. Its worker is unharmed."""

    verdict = "skipped"


def area_of(case_file: str | Path) -> str:
    """What the IDs of a user's cases start with."""
    return "".join(c if c.isalnum() or c in "_-" else "_" for c in Path(case_file).stem)
