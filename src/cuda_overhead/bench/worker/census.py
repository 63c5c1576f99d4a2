"""A case for each driver function of a route, for the census build of the host driver."""

import ctypes
import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from cuda_overhead.bench.cases import Bench, Status
from cuda_overhead.bench.cases.declare import Case
from cuda_overhead.bench.cases.status import describe_failure
from cuda_overhead.bench.model import PLAIN_CALL, Form
from cuda_overhead.bench.worker.arguments import Api, UnknownType, candidates, load_api
from cuda_overhead.bench.worker.session import Session
from cuda_overhead.support.errors import Unsupported

_api = cache(load_api)
_MOST_TRIES = 400
_REFUSED = "the bindings raise"
_BUFFER = ctypes.create_string_buffer(1 << 16)
# The same loop as a hand-written case has: every argument is a local, and nothing is unpacked.
_LOOP = """
def body(call, arguments, bench):
    [{names}] = arguments
    for _ in bench.loop():
        status = call({names})
    return status
"""


def _evaluate(session: Session, api: Api, expressions: tuple[str, ...]) -> list[Any]:
    own = {"context": session.device.context, "device": session.device.handle}
    own["address"] = ctypes.addressof(_BUFFER)
    return [eval(expression, vars(api.module), own) for expression in expressions]


def _problem(session: Session, api: Api, name: str, expressions: tuple[str, ...]) -> str | None:
    """Why a call with these arguments would not count, if it would not."""
    assert session.host
    before = session.host.calls()
    try:
        returned = getattr(api.module, name)(*_evaluate(session, api, expressions))
    except Exception as error:  # noqa: BLE001 - the bindings refuse arguments in many ways
        if "not found" in str(error):
            return "the host driver's headers lack it at the version that the bindings ask for"
        return f"{_REFUSED} {type(error).__name__}: {error}"
    finally:
        session.host.take_failure()
    if session.host.calls() == before:
        return "it returns without reaching the driver"
    return None if api.raises or returned[0] == 0 else describe_failure("it", returned[0])


def list_functions(route: str) -> dict[str, str]:
    return _api(route).c_names


def find_arguments(session: Session, form: Form) -> tuple[str, ...]:
    """The first arguments with which the call reaches the driver and succeeds, twice running."""
    api = _api(form.route)
    case = form.case
    first_problem = ""
    try:
        choices = [api.choices(*each) for each in api.parameters(getattr(api.module, case))]
        for expressions in itertools.islice(candidates(choices), _MOST_TRIES):
            attempt = partial(_problem, session, api, case, expressions)
            problem = attempt() or attempt()
            if problem is None:
                return expressions
            # The bindings' refusal of a made-up argument says less than anything after it.
            if not first_problem or (_REFUSED in first_problem and _REFUSED not in problem):
                first_problem = problem
    except UnknownType as error:
        first_problem = str(error)
    raise Unsupported(first_problem)


@cache
def _prepared(session: Session, form: Form, expressions: tuple[str, ...]) -> Callable[..., Status]:
    api = _api(form.route)
    scope = dict[str, Any]()
    exec(_LOOP.format(names=", ".join(f"a{n}" for n in range(len(expressions)))), scope)
    return partial(
        scope["body"], getattr(api.module, form.case), _evaluate(session, api, expressions)
    )


def _time(session: Session, form: Form, expressions: tuple[str, ...], bench: Bench) -> Status:
    return _prepared(session, form, expressions)(bench)


def make_cases(session: Session, arguments: Mapping[Form, Sequence[str]]) -> dict[Form, Case]:
    cases = {
        form: Case(partial(_time, session, form, tuple(expressions)), ("",))
        for form, expressions in arguments.items()
    }
    plain = Case(lambda _: None, ("cuStreamQuery",), twin=PLAIN_CALL.case, control=True)
    return cases | {PLAIN_CALL.form: plain}
