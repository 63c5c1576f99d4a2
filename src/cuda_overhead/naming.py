"""How an arm's name shows its case and its route: `event.event_record[ctypes]`."""

from pathlib import Path
from typing import NamedTuple


class Route(NamedTuple):
    file: str = ""  # in benchmarks/routes
    raises: bool = False  # on a failed call, where others return its status
    own_calls: bool = False  # it chooses its driver calls, which may differ from the twin's


BINDINGS = "bindings"
ROUTES = {
    BINDINGS: Route(),
    "v2": Route("v2", raises=True),
    "cuda.core": Route("cuda_core", raises=True, own_calls=True),
    "ctypes": Route("by_hand"),
    "pybind11": Route("by_hand"),
    "capi": Route("by_hand"),
}
# This suffix names a case in smaller batches, which is timed but gets no row.
SMALL_BATCHES = "@small"


def area_of(case_file: str | Path) -> str:
    """What the IDs of a user's cases start with."""
    return "".join(c if c.isalnum() or c in "_-" else "_" for c in Path(case_file).stem)


def with_route(case_id: str, route: str) -> str:
    return case_id if route == BINDINGS else f"{case_id}[{route}]"


def split_route(name: str) -> tuple[str, str]:
    case_id, bracket, rest = name.rpartition("[")
    if bracket and rest.endswith("]") and rest[:-1] in ROUTES and rest[:-1] != BINDINGS:
        return case_id, rest[:-1]
    return name, BINDINGS
