"""The answer to each request that needs the bindings."""

from collections.abc import Callable
from typing import Any

from cuda_overhead.bench import protocol
from cuda_overhead.bench.cases.catalogue import describe, load_cases, source_of
from cuda_overhead.bench.cases.declare import Case
from cuda_overhead.bench.model import Form
from cuda_overhead.bench.worker import census, compiling, delays, libraries, redirect
from cuda_overhead.bench.worker.calibration import choose_loops
from cuda_overhead.bench.worker.placement import copy_code
from cuda_overhead.bench.worker.session import Session
from cuda_overhead.bench.worker.stock import run_under_pyperf


class Responder:
    def __init__(self, announce: Callable[[protocol.Activity], object]) -> None:
        self._announce = announce
        self._session: Session | None = None

    def answer(self, request: protocol.Request[Any]) -> protocol.Answer:
        match request:
            case protocol.DescribeNvrtc():
                return request.reply(compiling.describe_nvrtc())
            case protocol.Compile(text, name, flags):
                return request.reply(compiling.compile_for_log(text, name, flags))
            case protocol.Catalogue():
                return request.reply(describe(self._cases()))
            case protocol.ReadSources():
                return request.reply({f: source_of(case) for f, case in self._cases().items()})
            case protocol.UnderPyperf(setup, arm):
                run_under_pyperf(setup, arm, self._announce)
                return request.reply(None)
            case protocol.Open(setup):
                session = self._session = Session(setup, self._announce)
                session.cases |= census.make_cases(session, setup.census)
                session.cases |= delays.make_cases(session, setup.delays)
                return request.reply(session.describe())
        assert self._session, "Open comes first"
        return _answer_in(self._session, request)

    def _cases(self) -> dict[Form, Case]:
        return self._session.cases if self._session else load_cases(libraries.registered_twins())


def _answer_in(session: Session, request: protocol.Request[Any]) -> protocol.Answer:
    match request:
        case protocol.Calibrate():
            return request.reply(choose_loops(session, request))
        case protocol.Measure(instrument, slices, number):
            return request.reply([session.sample(instrument, piece, number) for piece in slices])
        case protocol.Cubins():
            return request.reply(session.device.cubins)
        case protocol.AskProjectUse():
            return request.reply(redirect.project_use())
        case protocol.CopyCode():
            return request.reply(copy_code())
        case protocol.ListFunctions(route):
            return request.reply(census.list_functions(route))
        case protocol.FindArguments(arm):
            session.announce(protocol.Activity(arm, "set-up"))
            return request.reply(census.find_arguments(session, arm.form))
        case protocol.TimePlainly(wanted, blocks):
            return request.reply(delays.time_plainly(session, wanted, blocks))
        case protocol.Close():
            session.close()
            return request.reply(None)
    raise TypeError(f"{request} has no answer")
