"""A case for each function of cuda.bindings.driver, for the census build of the host driver."""

import ctypes
import itertools
from functools import partial
from typing import Any

from cuda.bindings import driver

from cuda_overhead.cases import Bench, Status
from cuda_overhead.cases.declare import Case
from cuda_overhead.cases.status import Unsupported, describe_failure
from cuda_overhead.protocol import PLAIN_CALL
from cuda_overhead.worker.arguments import UnknownType, candidates, function_names
from cuda_overhead.worker.session import Session

_MOST_TRIES = 400
_REFUSED = "the bindings raise"
_BUFFER = ctypes.create_string_buffer(1 << 16)
# The same loop as a hand-written case has: every argument is a local, and nothing is unpacked.
_LOOP = """
def body(bench, call, arguments):
    [{names}] = arguments
    for _ in bench.loop():
        status = call({names})
    return status
"""


def _evaluate(session: Session, expressions: tuple[str, ...]) -> list[Any]:
    own = {"context": session.device.context, "device": session.device.handle}
    own["address"] = ctypes.addressof(_BUFFER)
    return [eval(expression, vars(driver), own) for expression in expressions]


def _problem(session: Session, name: str, expressions: tuple[str, ...]) -> str | None:
    """Why a call with these arguments would not count, if it would not."""
    assert session.host
    before = session.host.calls()
    try:
        status = getattr(driver, name)(*_evaluate(session, expressions))[0]
    except Exception as error:  # noqa: BLE001 - the bindings refuse arguments in many ways
        if "not found" in str(error):
            return "the host driver's headers lack it at the version that the bindings ask for"
        return f"{_REFUSED} {type(error).__name__}: {error}"
    finally:
        session.host.take_failure()
    if session.host.calls() == before:
        return "it returns without reaching the driver"
    return describe_failure("it", status) if status != 0 else None


def list_functions(_session: Session) -> list[str]:
    return sorted(function_names())


def find_arguments(session: Session, case: str) -> tuple[str, ...]:
    """The first arguments with which the call reaches the driver and succeeds, twice running."""
    first_problem = ""
    try:
        for expressions in itertools.islice(candidates(getattr(driver, case)), _MOST_TRIES):
            problem = _problem(session, case, expressions) or _problem(session, case, expressions)
            if problem is None:
                return expressions
            # The bindings' refusal of a made-up argument says less than anything after it.
            if not first_problem or (_REFUSED in first_problem and _REFUSED not in problem):
                first_problem = problem
    except UnknownType as error:
        first_problem = str(error)
    raise Unsupported(first_problem)


def _time(session: Session, name: str, expressions: tuple[str, ...], bench: Bench) -> Status:

    if name not in _prepared:
        scope: dict[str, Any] = {}
        exec(_LOOP.format(names=", ".join(f"a{n}" for n in range(len(expressions)))), scope)
        _prepared[name] = scope["body"], _evaluate(session, expressions)
    body, arguments = _prepared[name]
    return body(bench, getattr(driver, name), arguments)


_prepared: dict[str, tuple[Any, list[Any]]] = {}


def make_cases(session: Session, arguments: dict[str, list[str]]) -> dict[str, Case]:
    cases = {
        name: Case(partial(_time, session, name, tuple(expressions)), ("",))
        for name, expressions in arguments.items()
    }
    return cases | {PLAIN_CALL: Case(lambda _: None, ("cuStreamQuery",), twin=PLAIN_CALL)}
