"""pytest's markers on a case, as plain values that a worker can send."""

from cuda_overhead.bench.cases.declare import Case
from cuda_overhead.bench.model import Mark


def _plain(value: object, is_condition: bool) -> object:
    if type(value) in (bool, int, float, str, type(None)):
        return value
    return bool(value) if is_condition else repr(value)


def marks_of(case: Case) -> list[Mark]:
    """Its own, above the decorator or below it, and then its file's."""
    places = (
        case.marks,
        getattr(case.body, "pytestmark", ()),
        case.constants.get("pytestmark", ()),
    )
    found = []
    for marks in places:
        for mark in marks if isinstance(marks, list | tuple) else [marks]:
            conditional = mark.name in ("skipif", "xfail")
            arguments = [_plain(value, conditional) for value in mark.args]
            keywords = {k: _plain(v, k == "condition") for k, v in mark.kwargs.items()}
            keywords.pop("raises", None)  # a worker's exceptions never reach pytest
            found.append(Mark(mark.name, arguments, keywords))
    return found
