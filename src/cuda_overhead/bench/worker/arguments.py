"""Making up a function's arguments from its signature, as Python expressions."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cuda.bindings import driver

from cuda_overhead.bench.cases.v2 import load_bindings_module, load_v2
from cuda_overhead.bench.routes import routes

# As wide as a real handle, since the cost of a Python int depends on its width.
_HANDLE = "0x700000000000"
_INTEGERS = re.compile(r"(unsigned|size_t|int|long|short|char|u?int\d+_t|\s)+")
_ZERO = re.compile(r"flags$|ordinal|offset|shared_?mem_?bytes|^addr$", re.IGNORECASE)


class UnknownType(Exception):
    """A parameter's type has no rule."""


class Api(NamedTuple):
    """A module of driver functions."""

    module: Any
    c_names: dict[str, str]  # of each function, by its name in Python
    parameters: Callable[[Any], list[tuple[str, str]]]
    choices: Callable[[str, str], list[str]]
    raises: bool


def load_api(route: str) -> Api:
    module = load_bindings_module(routes()[route].census or "")
    functions = {n: f for n, f in vars(module).items() if callable(f) and not isinstance(f, type)}
    if routes()[route].raises:  # NVIDIA's newer generator, whose docstrings differ too
        names = {name: _c_name(name, f) for name, f in functions.items() if name[0] != "_"}
        return Api(module, names, _v2_parameters, _v2_choices, raises=True)
    names = {name: name for name in functions if re.match("cu[A-Z]", name)}
    return Api(module, names, _parameters, _choices, raises=False)


def _c_name(name: str, function: Any) -> str:
    named = re.search(r"seealso:: `(cu\w+)`", function.__doc__ or "")
    return named[1] if named else "cu" + name.title().replace("_", "")


def _v2_parameters(function: Any) -> list[tuple[str, str]]:
    """The first line has the C types, and the section on arguments names enums and structs."""
    text = function.__doc__ or ""
    kinds = {name: kind for kind, name in re.findall(r"[(,] ?([\w ]+) (\w+)", text.split("\n")[0])}
    kinds |= dict(re.findall(r"^    (\w+) \((.*?)\):", text, re.MULTILINE))
    return [(name, kinds.get(name, "object")) for name in inspect.signature(function).parameters]


def _v2_choices(name: str, kind: str) -> list[str]:
    """Handles and pointers have one type there, so the buffer's address stands for both."""
    if name in ("kernel_params", "extra", "dev", "device"):
        return ["0"]
    bare = kind.removeprefix("CU")
    if isinstance(cls := getattr(load_v2(), bare[0].upper() + bare[1:], None), type):
        members = list(getattr(cls, "__members__", ()))[:12]
        return [f"{kind}.{member}" for member in members] or [f"{cls.__name__}()"]
    if kind == "intptr_t" or (kind == "uint64_t" and not _ZERO.search(name)):
        return ["address", "1", "0"]
    if kind.startswith("bytes"):
        return ["b'name'", "address", "1"]
    if kind == "sequence of int":
        return ["[4]", "[2]"]
    if kind == "object":
        return ["address", "[address]", "bytes(8)", "None"]
    return ["1.0"] if kind == "float" else [*_choices(name, "int"), "2", "4"]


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


def candidates(choices: list[list[str]]) -> Iterator[tuple[str, ...]]:
    """Argument lists to try: the likeliest, then those that differ from it in ever more places."""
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
