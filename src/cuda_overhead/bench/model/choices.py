"""What a user chooses: the cases, the hardware, the effort, and the rows to show."""

from collections.abc import Sequence
from typing import NamedTuple


class Selection(NamedTuple):
    """The cases to measure: patterns of their IDs, and the user's own files."""

    patterns: Sequence[str] = ()
    case_files: Sequence[str] = ()


class Hardware(NamedTuple):
    """The driver (auto, gpu or host) and the device to measure on."""

    driver: str = "auto"
    device: int = 0


class Shown(NamedTuple):
    """The rows of a table of verdicts that are shown, and their order."""

    every_row: bool = False
    verdicts: Sequence[str] = ()
    order: str | None = None


class ChosenEffort(NamedTuple):
    """How long a run measures, in pyperf's terms. None leaves a count to the preset."""

    preset: str | None = None
    processes: int | None = None
    values: int | None = None
    loops: int | None = None
    warmups: int | None = None
    min_time: float | None = None
    isolated: bool = False

    def counts(self) -> dict[str, int]:
        """The counts that were given, by pyperf's names."""
        given = {name: getattr(self, name) for name in ("processes", "values", "loops", "warmups")}
        return {name: count for name, count in given.items() if count is not None}
