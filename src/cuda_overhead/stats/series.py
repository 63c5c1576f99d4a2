"""The values that were measured for one arm, round by round."""

from dataclasses import dataclass

from cuda_overhead.stats.constants import QUIET_QUANTILE

HASH_VERSION = 2


@dataclass(frozen=True)
class Round:
    """One process's values for one arm, in seconds per iteration."""

    values: tuple[float, ...]
    number: int | None = None  # equal numbers in one run mean the same process
    loops: int = 1
    warmups: tuple[float, ...] = ()
    date: str | None = None
    watch: tuple[float, ...] = ()  # the slices of one long loop, which is searched for pauses
    watch_loops: int = 0
    references: tuple[float, ...] = ()  # the reference beside each value, then beside each of those


@dataclass(frozen=True)
class Series:
    """All the rounds of one arm. A fact that a file from elsewhere lacks is None."""

    rounds: tuple[Round, ...]
    calls: int | None = None
    source_hash: str | None = None
    batch: int | None = None
    twin: str | None = None
    baseline: str | None = None  # another series of the same result, in place of a twin
    functions: str | None = None  # the calls of an iteration, with spaces between
    faster: str | None = None
    warning: str | None = None  # why its time can get no verdict
    hash_version: int = HASH_VERSION
    quantile: float = QUIET_QUANTILE  # of its values, which is its quiet cost
    calls_made: str | None = None  # in an iteration, where the code under test chooses them
    budget: str | None = None  # its own limit, in place of the target

    @property
    def referenced(self) -> list[Round]:
        """The rounds that have their references, which files of early releases lack."""
        return [r for r in self.rounds if len(r.references) == len(r.values) + len(r.watch)]

    def nanoseconds(self) -> list[list[float]]:
        return [[value * 1e9 for value in round_.values] for round_ in self.rounds]
