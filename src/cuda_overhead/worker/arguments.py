"""Making up a function's arguments from its signature, as Python expressions."""

import inspect
import itertools
import re
from collections.abc import Iterator
from typing import Any

from cuda.bindings import driver

# As wide as a real handle, since the cost of a Python int depends on its width.
_HANDLE = "0x700000000000"
_INTEGERS = re.compile(r"(unsigned|size_t|int|long|short|char|u?int\d+_t|\s)+")
_ZERO = re.compile(r"flags$|ordinal|offset|sharedMemBytes|^addr$", re.IGNORECASE)


class UnknownType(Exception):
    """A parameter's type has no rule."""


def function_names() -> list[str]:
    return [
        name
        for name, value in vars(driver).items()
        if re.match("cu[A-Z]", name) and callable(value) and not isinstance(value, type)
    ]


def _parameters(function: Any) -> list[tuple[str, str]]:
    """Each parameter's name and type. Only the docstring gives the types of handles."""
    section = re.split(r"\n\s*Returns\n", function.__doc__ or "")[0].partition("Parameters\n")[2]
    documented = {
        name.lower().strip("_"): re.sub(r":py:obj:|`|~\.", "", kind).split(" or ")[0].strip()
        for name, kind in re.findall(r"^\s*(\w+) : (.*)$", section, re.MULTILINE)
    }
    head = (function.__doc__ or "").partition("\n")[0]
    names = inspect.signature(function).parameters
    # The first line has the C types of the numbers, also where the section is wrong or silent.
    numbers = re.findall(r"[(,] ?((?:unsigned |long )*(?:int|long|size_t)) (\w+)", head)
    documented |= {name.lower(): kind for kind, name in numbers}
    return [(name, documented.get(name.lower().strip("_"), "Any")) for name in names]


def _choices(name: str, kind: str) -> list[str]:
    """Expressions for one argument, the likeliest first."""
    if name in ("kernelParams", "extra"):
        return ["0"]
    if match := re.fullmatch(r"(?:list|tuple)\[(.*)\]", kind, re.IGNORECASE):
        return [*(f"[{item}]" for item in _choices("", match[1])), "[]"]
    if _INTEGERS.fullmatch(kind):
        return ["0", "1"] if _ZERO.search(name) else ["1", "0"]
    if kind == "Any":
        return ["address", "1", "cuuint64_t(1)", "cuuint32_t(1)", "b'name'"]
    if plain := {"float": "1.0", "bytes": "b'name'", "bool": "True"}.get(kind):
        return [plain]
    if not isinstance(cls := getattr(driver, kind, None), type):
        raise UnknownType(f"no argument can be made for {name}, of type {kind}")
    if members := getattr(cls, "__members__", None):
        return [f"{kind}.{member}" for member in list(members)[:12]]
    if not hasattr(cls, "__int__"):
        return [f"{kind}()"]
    if real := {"CUcontext": "context", "CUdevice": "device"}.get(kind):
        return [real]
    small = [f"{kind}(1)"]
    return small if re.search("int|enum|^Vdp(?!Get)", kind) else [f"{kind}({_HANDLE})", *small]


def candidates(function: Any) -> Iterator[tuple[str, ...]]:
    """Argument lists to try: the likeliest, then those that differ from it in ever more places."""
    choices = [_choices(name, kind) for name, kind in _parameters(function)]
    likeliest = [options[0] for options in choices]
    yield tuple(likeliest)
    # The docstrings give the same type, Any, to pointers and to some small numbers.
    yield tuple("1" if usual == "address" else usual for usual in likeliest)
    # A count of 0 would time a call that does nothing, so numbers change last.
    others = [place for place, usual in enumerate(likeliest) if usual not in ("0", "1")]
    for free in (others, list(range(len(choices)))):
        for changes in (1, 2, 3):
            for places in itertools.combinations(free, changes):
                for values in itertools.product(*(choices[place][1:] for place in places)):
                    changed = dict(zip(places, values, strict=True))
                    yield tuple(changed.get(place, usual) for place, usual in enumerate(likeliest))
