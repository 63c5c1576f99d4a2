"""Code that BASE and HEAD share though the user may think it is compared. It would read `same`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cuda_overhead.environments.installs import Environment
from cuda_overhead.protocol import ProjectUse
from cuda_overhead.support.errors import InputError


def _copies(uses: Sequence[ProjectUse]) -> list[str]:
    return sorted({folder for use in uses for folder in use.copies})


def refuse_same_code(uses: Sequence[ProjectUse], project: str) -> None:
    if (copies := _copies(uses)) and not any(use.has_package for use in uses):
        raise InputError(
            f"the cases import an installed copy of {copies[0]}, so BASE and HEAD would run the "
            "same code. Name its folder with --project, or with `project` in the settings."
        )
    if all(use.unused for use in uses):
        raise InputError(
            f"the cases import nothing of {project}, so BASE and HEAD would run the same code. "
            "Name other cases, or another --project. Case files always come from the working tree."
        )


def shared_code(
    uses: Sequence[ProjectUse], environments: Sequence[Environment], case_files: Sequence[str]
) -> Iterator[str]:
    for folder in _copies(uses):
        yield f"BASE and HEAD both import an installed copy of {folder}, which is not compared."
    for file in (Path(name).resolve() for name in case_files):
        trees = (own.checkout for own in environments if own.checkout)
        states = [t.tree / file.relative_to(t.home) for t in trees if file.is_relative_to(t.home)]
        if len({state.read_bytes() for state in states if state.is_file()}) > 1:
            yield (
                f"{file.name} differs between BASE and HEAD, and both run the working tree's. "
                "A change within it is not compared."
            )
