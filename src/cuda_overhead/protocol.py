"""What the parent and a worker say to each other. Both import this, so it stays light."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Side = Literal["cpp", "python"]
SIDES: tuple[Side, Side] = ("cpp", "python")
SIDE_NAMES = {"cpp": "C++", "python": "Python"}

EMPTY_LOOP = "controls.empty_loop"
EMPTY_BATCHES = "controls.empty_batches"
REFERENCE = "controls.reference"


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


@dataclass(frozen=True)
class Setup:
    """All that a fresh worker needs in order to measure."""

    driver: str  # gpu, or a build of the host driver: fast, checking or faulty
    device: int = 0
    case_files: list[str] = field(default_factory=list)
    # Base64 by the hash of their source, so that a run compiles each once.
    cubins: dict[str, str] = field(default_factory=dict)
