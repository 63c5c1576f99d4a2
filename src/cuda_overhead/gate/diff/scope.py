"""Which cases two environments are compared on, and under which driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_overhead.bench.drivers import Choice, choose_driver
from cuda_overhead.bench.engine import read_catalogue, select
from cuda_overhead.bench.model import BINDINGS, CaseInfo, Form, Hardware, Launch, Selection, area_of
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.diff.listing import listed_by_any
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.progress import Progress


@dataclass(frozen=True)
class Scope:
    selection: Selection
    hardware: Hardware
    launch: Launch
    via: Sequence[str] = ()
    why_host: str | None = None
    by_settings: bool = False  # the case files are all that the project lists

    def open(self, progress: Progress) -> tuple[Choice, Setup]:
        choice = choose_driver(self.hardware.driver, self.launch)
        progress.say(replace(choice, why=self.why_host or choice.why).announcement)
        return choice, Setup(choice.build, self.hardware.device, self.selection.case_files)

    def cases(
        self, setup: Setup, environments: Sequence[Environment] = (), saved: Sequence[Form] = ()
    ) -> list[CaseInfo]:
        """The chosen ones of those that any environment has, or that only BASE or a file names."""
        own = environments and setup.case_files
        catalogue = (
            listed_by_any(environments, setup) if own else read_catalogue(self.launch, setup)
        )
        known = {case.form for case in catalogue}
        catalogue += [self.named(form) for form in saved if form not in known]
        return [
            c for c in select(catalogue, self.selection.patterns, self.via) if not c.unavailable
        ]

    def named(self, form: Form) -> CaseInfo:
        """A case of which only the ID is known. It has no source, so it cannot run."""
        is_in_files = form.case.partition(".")[0] in map(area_of, self.selection.case_files)
        from_user = is_in_files or (self.by_settings and form.route == BINDINGS)
        return CaseInfo(form.case, [], None, None, False, "", form.route, from_user=from_user)
