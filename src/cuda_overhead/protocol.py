"""What the parent and a worker say to each other. Both import this, so it stays light."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Side = Literal["cpp", "python"]
SIDES: tuple[Side, Side] = ("cpp", "python")
SIDE_NAMES = {"cpp": "C++", "python": "Python"}

EMPTY_LOOP = "controls.empty_loop"
EMPTY_BATCHES = "controls.empty_batches"
REFERENCE = "controls.reference"
PLAIN_CALL = "controls.plain_call"


class Arm(NamedTuple):
    """One thing that is timed: a case on one side."""

    case: str
    side: Side


class Slice(NamedTuple):
    """One timed loop of an arm, after `lead` untimed iterations that warm the caches."""

    case: str
    side: Side
    loops: int
    lead: int = 0


class Timing(NamedTuple):
    """What a slice took."""

    elapsed_ns: int  # on the clock
    drain_ns: int  # off the clock, waiting for the device
    batches: int


@dataclass(frozen=True)
class CaseInfo:
    """A case as the parent knows it, without importing it."""

    id: str
    calls: list[str]
    twin: str | None
    batch: int | None
    slow: bool
    source_hash: str
    baseline: str | None = None  # another Python case, in place of a twin
    faster: str | None = None
    from_user: bool = False
    small_batch: int | None = None  # it is also timed in batches of this size
    unavailable: str | None = None  # why it cannot run

    @property
    def sides(self) -> tuple[Side, ...]:
        return SIDES if self.twin else ("python",)


@dataclass(frozen=True)
class Setup:
    """All that a fresh worker needs in order to measure."""

    driver: str  # gpu, or a build of the host driver: fast, checking, faulty, census or tracing
    device: int = 0
    case_files: list[str] = field(default_factory=list)
    # Modules whose make_cases() adds cases, each with its argument.
    generated: dict[str, Any] = field(default_factory=dict)
    # Base64 by the hash of their source, so that a run compiles each once.
    cubins: dict[str, str] = field(default_factory=dict)
