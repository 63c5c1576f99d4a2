"""Fresh workers, and what is done when a case fails in one."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from packaging.version import InvalidVersion, Version

from cuda_overhead.bench.engine.client import Worker
from cuda_overhead.bench.model import ArmId, CaseFailure, CaseSkipped, Form, Launch
from cuda_overhead.bench.protocol import (
    AskProjectUse,
    Close,
    CopyCode,
    Cubins,
    Instrument,
    Open,
    ProjectUse,
    Setup,
)
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.units import dotted

_Done = TypeVar("_Done")
Workers = Mapping[str, Worker]  # by environment
_OLDEST = (12, 9)
_NEWEST = (13, 5)


@dataclass
class Member:
    """An environment of a pool, and what has been learnt there."""

    launch: Launch
    setup: Setup
    facts: dict[str, str] = field(default_factory=dict)
    lost: dict[Form, CaseFailure] = field(default_factory=dict)
    project_use: ProjectUse = field(default_factory=ProjectUse)


@dataclass
class WorkerPool:
    members: Mapping[str, Member]
    spawn: Callable[[Launch], Worker] = Worker
    on_loss: Callable[[CaseFailure], None] = lambda _: None
    _starts: int = 0

    def is_lost(self, form: Form) -> bool:
        return any(form in member.lost for member in self.members.values())

    def lose(self, failure: CaseFailure) -> None:
        if failure.arm.variant == "control":
            raise MeasurementError(
                f"even an empty loop fails: {failure.reason}. Run `cuda-overhead doctor`."
            )
        self.members[failure.arm.environment].lost.setdefault(failure.arm.form, failure)
        self.on_loss(failure)

    def run(
        self, work: Callable[[Workers], _Done], instrument: Instrument[Any] | None = None
    ) -> _Done:
        """Do some work. If a case fails, drop it and start again: it may spoil its process."""
        return self._until_done(lambda stack: self._open(stack, instrument), work)

    def side_by_side(self, environment: str, count: int, work: Callable[[Workers], _Done]) -> _Done:
        """The same, with several workers of one environment, by their numbers."""
        member = self.members[environment]

        def open_all(stack: ExitStack) -> Workers:
            workers = {str(n): stack.enter_context(self.spawn(member.launch)) for n in range(count)}
            for receive in [worker.send(Open(member.setup)) for worker in workers.values()]:
                receive()
            return workers

        return self._until_done(open_all, work)

    def _until_done(
        self, open_all: Callable[[ExitStack], Workers], work: Callable[[Workers], _Done]
    ) -> _Done:
        while True:
            try:
                with ExitStack() as stack:
                    done = work(workers := open_all(stack))
                    for worker in workers.values():
                        worker.request(Close())
                    return done
            except CaseFailure as failure:
                self.lose(failure)

    def each(
        self,
        arms: Collection[ArmId],
        work: Callable[[Worker, ArmId], _Done],
        instrument: Instrument[Any] | None = None,
    ) -> dict[ArmId, _Done]:
        """Work on each arm in turn. What was done before a failure stands."""
        done: dict[ArmId, _Done] = {}

        def go_on(workers: Workers) -> None:
            for arm in arms:
                if arm not in done and arm.form not in self.members[arm.environment].lost:
                    try:
                        done[arm] = work(workers[arm.environment], arm)
                    except CaseSkipped as skip:
                        self.lose(skip)
            for name, member in self.members.items():  # so that a run compiles each kernel once
                member.setup = replace(member.setup, cubins=workers[name].request(Cubins()))
                member.project_use = workers[name].request(AskProjectUse())

        self.run(go_on, instrument)
        return done

    def _open(self, stack: ExitStack, instrument: Instrument[Any] | None) -> Workers:
        self._starts += 1
        members = list(self.members.items())[:: 1 if self._starts % 2 else -1]
        workers = {
            name: stack.enter_context(
                self.spawn(instrument.adapt(member.launch) if instrument else member.launch)
            )
            for name, member in members
        }
        for member, receive in [(m, workers[name].send(Open(m.setup))) for name, m in members]:
            facts = receive()
            untested = version_warning(facts["cuda_bindings_version"])
            warnings = [each["warning"] for each in (facts, untested) if "warning" in each]
            member.facts = facts | ({"warning": " ".join(warnings)} if warnings else {})
        if len(workers) > 1:
            # The CPUs of a shared machine are fast and slow at different times, so all use one.
            cpus = sorted(members[0][1].launch.affinity or os.sched_getaffinity(0))
            for worker in workers.values():
                worker.request(CopyCode())
                worker.pin({cpus[self._starts // 2 % len(cpus)]})
        return workers


def version_warning(text: str) -> dict[str, str]:
    """Other versions run too, but nobody has checked that the cases suit them."""
    what = "a development version"
    with suppress(InvalidVersion):
        if not ((version := Version(text)).is_prerelease or version.local):
            if _OLDEST <= version.release[:2] <= _NEWEST:
                return {}
            what = f"outside the tested {dotted(_OLDEST)} to {dotted(_NEWEST)}"
    return {"warning": f"cuda.bindings {text} is {what}. `cuda-overhead verify` checks the cases."}
