"""Which cases a run measures."""

import difflib
from collections.abc import Sequence
from fnmatch import fnmatchcase

from cuda_overhead.core_cases import CORE_CALLS
from cuda_overhead.errors import InputError
from cuda_overhead.measure.process import Launch, Worker
from cuda_overhead.protocol import CaseInfo


def read_catalogue(launch: Launch, files: Sequence[str] = ()) -> list[CaseInfo]:
    """Every case but the controls. A worker imports them, to keep this process free of CUDA."""
    with Worker(launch) as worker:
        cases = [CaseInfo(**item) for item in worker.request("catalogue", files=list(files))]
    return [case for case in cases if not case.id.startswith("controls.")]


def _names(case: CaseInfo) -> list[str]:
    return [case.id, *case.id.split(".", 1), *(["core"] if case.id in CORE_CALLS else [])]


def select(cases: Sequence[CaseInfo], patterns: Sequence[str]) -> list[CaseInfo]:
    """Keep the cases whose ID, area or name matches a pattern. With no pattern, keep all."""
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        matches = {c.id for c in cases if any(fnmatchcase(name, pattern) for name in _names(c))}
        if not matches:
            raise InputError(
                f"no case matches {pattern!r}.{_suggest(pattern, cases)} "
                "`cuda-overhead run --list` shows them all."
            )
        chosen |= matches
    return [case for case in cases if case.id in chosen]


def _suggest(pattern: str, cases: Sequence[CaseInfo]) -> str:
    spellings = {"core": "core"}
    for case in reversed(cases):
        area, name = case.id.split(".", 1)
        spellings |= {area: area, case.id: case.id, name: case.id}
        spellings |= {call.lower(): case.id for call in case.calls}
    nearest = difflib.get_close_matches(pattern.lower(), spellings, n=1, cutoff=0.4)
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""
