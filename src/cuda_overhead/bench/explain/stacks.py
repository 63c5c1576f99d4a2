"""From callgrind's profiles to the stacks of one iteration."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_NAMING = re.compile(r"(c?ob|c?fn)=\((\d+)\)(?: (.*))?")


class Frame(NamedTuple):
    symbol: str
    library: str


Stack = tuple[Frame, ...]  # the outermost first


class Cost(NamedTuple):
    instructions: float  # in the innermost frame itself
    calls: float


def _read(dump: bytes, libraries: dict[str, str]) -> tuple[Counter[str], Counter[str]]:
    """A function's name is followed by those of its callers, each after an apostrophe."""
    names: dict[tuple[str, str], str] = {}
    now = dict.fromkeys(("ob", "fn", "cob", "cfn"), "")
    own = Counter[str]()
    calls = Counter[str]()
    is_call = False
    for line in dump.decode(errors="replace").splitlines():
        if found := _NAMING.match(line):
            now[found[1]] = names.setdefault((found[1][-2:], found[2]), found[3] or "")
            if found[1] == "fn":
                libraries[now["fn"].partition("'")[0]] = now["ob"]
        elif line.startswith("calls="):
            calls[now["cfn"]] += int(line[6:].split()[0])
            is_call = True
        elif line[:1] in "0123456789+-*" and len(fields := line.split()) > 1:
            own[now["fn"]] += 0 if is_call else int(fields[1])
            is_call = False
    return own, calls


def stacks_of(pair: Sequence[bytes], loops: int) -> dict[Stack, Cost]:
    """What the second profile has more of than the first, for each of `loops` iterations."""
    libraries: dict[str, str] = {}
    (short, short_calls), (own, calls) = (_read(dump, libraries) for dump in pair)
    own.subtract(short)
    calls.subtract(short_calls)
    return {
        tuple(
            Frame(symbol, libraries.get(symbol, "")) for symbol in reversed(name.split("'"))
        ): Cost(own[name] / loops, calls[name] / loops)
        for name in dict.fromkeys([*own, *calls])
        if own[name] or calls[name]
    }
