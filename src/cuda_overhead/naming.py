"""How an arm's name shows its case and its route: `event.event_record[ctypes]`."""

from pathlib import Path

BINDINGS = "bindings"
# What each route does about a failed call.
ROUTES = {
    BINDINGS: "returns the status unchecked",
    "cuda.core": "raises on an error",
    "ctypes": "returns the status unchecked",
    "pybind11": "returns the status unchecked",
    "capi": "returns the status unchecked",
}
# This suffix names a user's case in smaller batches, which is timed but gets no row.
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
