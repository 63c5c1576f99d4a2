"""What the checking host driver can tell about cases before they are timed."""

from collections.abc import Callable, Sequence

from cuda_overhead.measure.process import Launch
from cuda_overhead.naming import ROUTES, split_route
from cuda_overhead.proofs.verify import verify
from cuda_overhead.protocol import CaseInfo, Setup


def describe_routes(cases: Sequence[CaseInfo], launch: Launch) -> dict[str, str]:
    """Releases differ in whether they hold the GIL, so the checking host driver is asked."""
    held: dict[str, list[bool]] = {}
    for finding in verify([c for c in cases if not c.from_user], Setup("checking"), launch):
        if finding.holds_gil is not None:
            held.setdefault(split_route(finding.id)[1], []).append(finding.holds_gil)
    return {route: f"{_gil(held[route])} and {ROUTES[route]}" for route in ROUTES if route in held}


def doubts(
    cases: Sequence[CaseInfo], setup: Setup, launch: Launch, warn: Callable[[str], None]
) -> dict[str, str]:
    """Why some of the user's cases can get no verdict. The fast host driver accepts any call."""
    own = [case for case in cases if case.from_user]
    found = {}
    for finding in verify(own, setup, launch) if setup.driver != "gpu" else []:
        if finding.spoils_timing:
            found[finding.id] = f"under the checking driver, {finding.reason}"
        elif finding.verdict == "failed":
            warn(f"{finding.id} does not pass `verify`: {finding.reason}")
    return found


def _gil(held: Sequence[bool]) -> str:
    if all(held):
        return "holds the GIL"
    if any(held):
        return f"releases the GIL in {held.count(False)} of {len(held)} cases"
    return "releases the GIL"
