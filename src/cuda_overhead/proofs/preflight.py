"""What the checking host driver can tell about cases before they are timed."""

from collections.abc import Callable, Sequence

from cuda_overhead.measure.process import Launch
from cuda_overhead.naming import ROUTES, Route, split_route
from cuda_overhead.proofs.verify import verify
from cuda_overhead.protocol import CaseInfo, Setup


def describe_routes(cases: Sequence[CaseInfo], launch: Launch) -> dict[str, str]:
    """Releases differ in whether they hold the GIL, so the checking host driver is asked."""
    held: dict[str, list[bool]] = {}
    cached: dict[str, list[str]] = {}
    reaching = [case for case in cases if not case.from_user and case.calls]
    for finding in verify(reaching, Setup("checking"), launch):
        case_id, route = split_route(finding.id)
        if finding.holds_gil is not None:
            held.setdefault(route, []).append(finding.holds_gil)
        elif finding.verdict == "not-compared" and ROUTES[route].own_calls:
            cached.setdefault(route, []).append(case_id)
    return {
        name: _describe(route, held.get(name), cached.get(name))
        for name, route in ROUTES.items()
        if name in held or name in cached
    }


def _describe(route: Route, held: list[bool] | None, cached: list[str] | None) -> str:
    errors = "raises on an error" if route.raises else "returns the status unchecked"
    text = f"{_gil(held)} and {errors}" if held else errors
    return f"{text}. It makes no driver call in {', '.join(cached)}" if cached else text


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
