"""Running a case under the checking build of the host driver, and noting what it does."""

from collections import Counter
from typing import Any

from cuda_overhead.cases.status import CaseError
from cuda_overhead.protocol import SIDE_NAMES, Side, Slice
from cuda_overhead.worker.session import Session


def record(session: Session, case: str, sides: list[Side], loops: int) -> dict[str, Any]:
    """Return each side's calls, the first failure, and what was left behind."""
    host = session.host
    assert host
    found: dict[str, Any] = {"calls": {}, "leaks": {}, "failure": None}
    at_start = Counter(host.live_objects())
    for side in sides:
        try:
            for count in (1, loops):  # the first makes the fixtures
                before = Counter(host.live_objects())
                host.start_recording()
                session.time(Slice(case, side, count))
        except CaseError as error:
            rules = [call["remark"] for call in host.stop_recording() if call["status"]]
            rule = f", because this does not hold: {rules[0]}" if rules and rules[0] else ""
            return found | {"failure": f"on the {SIDE_NAMES[side]} side, {error}{rule}"}
        found["calls"][side] = host.stop_recording()
        found["leaks"][f"the {SIDE_NAMES[side]} loop"] = Counter(host.live_objects()) - before
    session.release(case)
    found["leaks"]["its set-up"] = Counter(host.live_objects()) - at_start
    return found
