"""The cases that BASE declares and HEAD does not. The working tree's files cannot list them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cuda_overhead.bench.cases.states import declared_cases
from cuda_overhead.bench.model import Form, area_of
from cuda_overhead.gate.environments.checkout import Checkout
from cuda_overhead.gate.settings import read_settings
from cuda_overhead.support.errors import InputError


def removed_cases(
    base: Checkout, head: Checkout, case_files: Sequence[str], by_settings: bool
) -> dict[Form, Path]:
    """Return the removed cases with their files. `by_settings` adds the files that BASE lists."""
    paths = [Path(file).resolve() for file in case_files]
    homes = (head.home, base.home)
    places = [p.relative_to(home) for p in paths for home in homes if p.is_relative_to(home)]
    if by_settings:
        places += _listed(base)
    old = _declared(base, places)
    new = _declared(head, places)
    return {form: head.home / place for form, place in old.items() if form not in new}


def _listed(checkout: Checkout) -> list[Path]:
    with suppress(InputError):  # the pull request may be the one that corrects them
        files = map(Path, read_settings(checkout.project).values.get("cases", []))
        paths = [file.resolve() for file in files]
        tree = checkout.tree.resolve()
        return [path.relative_to(tree) for path in paths if path.is_relative_to(tree)]
    return []


def _declared(checkout: Checkout, places: Iterable[Path]) -> dict[Form, Path]:
    return {
        Form(f"{area_of(place)}.{name}"): place
        for place in places
        if (file := checkout.tree / place).is_file()
        for name in declared_cases(file.read_bytes())
    }
