"""What a command says last of all, after its results and after any error."""

import sys
from contextlib import suppress

from cuda_overhead.support.escaping import printable

_lines: list[str] = []


def leave(line: str | None) -> None:
    if line:
        _lines.append(line)


def say() -> None:
    while _lines:
        line = _lines.pop(0)
        with suppress(OSError):
            sys.stdout.flush()
        with suppress(OSError):  # after SIGHUP the terminal may be gone
            print(printable(line), file=sys.stderr, flush=True)
