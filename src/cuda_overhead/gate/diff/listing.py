"""The cases that each environment has. A user's file may need what only one of them offers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cuda_overhead.bench.engine import read_catalogue
from cuda_overhead.bench.model import CaseFailure, CaseInfo, CaseSkipped, Form, Launch, area_of
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.support.errors import InputError

DECLARED_APART = "its source differs between BASE and HEAD"


@dataclass(frozen=True)
class Listing:
    cases: dict[Form, CaseInfo]
    errors: dict[str, str]  # of the files that do not load, by path

    def loss(self, case: CaseInfo, role: str) -> CaseFailure | None:
        """Why this environment cannot run a case as it is described."""
        arm = case.arm("python", role)
        if case.form in self.cases:
            return None if self.cases[case.form] == case else CaseSkipped(arm, DECLARED_APART)
        for path, error in self.errors.items():
            if case.id.startswith(f"{area_of(path)}."):
                cause = error.rpartition(". ")[0] or error  # the remedy does not fit a revision
                return CaseFailure(arm, f"its file does not load: {cause}")
        return CaseSkipped(arm, "its file does not declare it there")


def list_cases(launch: Launch, setup: Setup) -> Listing:
    """Load as many of the files as go together."""

    def load(files: Sequence[str]) -> dict[Form, CaseInfo]:
        return {
            case.form: case for case in read_catalogue(launch, replace(setup, case_files=files))
        }

    with suppress(InputError):
        return Listing(load(setup.case_files), {})
    loaded: list[str] = []
    cases = load(loaded)
    waiting = setup.case_files
    while True:  # a file may take a baseline from a later one
        errors = {}
        for path in waiting:
            try:
                cases = load([*loaded, path])
                loaded.append(path)
            except InputError as error:
                errors[path] = str(error).removeprefix(f"in {launch.label}, ")
        if len(errors) == len(waiting):
            return Listing(cases, errors)
        waiting = list(errors)


def listed_by_any(environments: Sequence[Environment], setup: Setup) -> list[CaseInfo]:
    """Return the cases that any environment has. A file that loads in none is an error."""
    listings = [list_cases(environment.launch, setup) for environment in environments]
    for path in setup.case_files:
        if all(path in listing.errors for listing in listings):
            raise InputError(f"in {environments[-1].launch.label}, {listings[-1].errors[path]}")
    return list({form: c for listing in listings for form, c in listing.cases.items()}.values())
