"""The cases that each side has. A user's file may need what only one side offers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cuda_overhead.errors import InputError
from cuda_overhead.measure.process import CaseFailure, CaseSkipped
from cuda_overhead.measure.selection import read_catalogue
from cuda_overhead.naming import area_of
from cuda_overhead.protocol import CaseInfo, Setup
from cuda_overhead.releases.environments import Environment, blaming


@dataclass(frozen=True)
class Listing:
    cases: dict[str, CaseInfo]
    errors: dict[str, str]  # of the files that do not load, by path

    def loss(self, case: CaseInfo) -> CaseFailure | None:
        """Why this side cannot run a case as it is described."""
        if case.id in self.cases:
            same = self.cases[case.id] == case
            return None if same else CaseSkipped(case.id, "its source differs between the sides")
        for path, error in self.errors.items():
            if case.id.startswith(f"{area_of(path)}."):
                return CaseFailure(case.id, f"its file does not load: {error.rstrip('.')}")
        return CaseSkipped(case.id, "its file does not declare it there")


def list_cases(side: Environment, setup: Setup) -> Listing:
    """Load as many of the files as go together."""

    def load(files: list[str]) -> dict[str, CaseInfo]:
        found = read_catalogue(side.launch, replace(setup, case_files=files))
        return {case.id: case for case in found}

    with suppress(InputError):
        return Listing(load(setup.case_files), {})
    loaded: list[str] = []
    cases, waiting = load(loaded), setup.case_files
    while True:  # a file may take a baseline from a later one
        errors = {}
        for path in waiting:
            try:
                cases = load([*loaded, path])
                loaded.append(path)
            except InputError as error:
                errors[path] = str(error)
        if len(errors) == len(waiting):
            return Listing(cases, errors)
        waiting = list(errors)


def listed_by_any(sides: Sequence[Environment], setup: Setup) -> list[CaseInfo]:
    """A file that loads on no side is the user's error, and no finding."""
    listings = []
    for side in sides:
        with blaming(side):
            listings.append(list_cases(side, setup))
    for path in setup.case_files:
        if all(path in listing.errors for listing in listings):
            raise InputError(f"in {sides[-1].label}, {listings[-1].errors[path]}")
    return list({name: c for listing in listings for name, c in listing.cases.items()}.values())
