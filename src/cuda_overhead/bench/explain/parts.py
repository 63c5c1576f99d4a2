"""Sharing an iteration's instructions out among parts that a person can act on.

A binding is stripped, but what it calls has names. So a stack goes by where it leaves the binding.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import PurePath

from cuda_overhead.bench.explain.stacks import Cost, Frame, Stack
from cuda_overhead.bench.worker.instruments.stacks import Function

LOOP = "the case's loop and call"
DRIVER = "the driver"
UNNAMED = "other calls into CPython"
_DRIVERS = re.compile(r"lib(cuda|cudart|nvrtc)[.-]")
_PLATFORM = re.compile(
    r"$|\?\?\?|(lib)?python[\d.t]*(\.so.*)?$|lib(c|m|pthread|dl|stdc\+\+|gcc_s)[.-]"
    r"|ld-|_native\.|vgpreload"
)
_CPYTHON = re.compile(r"(lib)?python")
_EVALUATE = "_PyEval_EvalFrameDefault"
_NAMED_FRAME = re.compile(r"python_frame<(\d+)")
# By the function at which a stack leaves the binding. These take all that runs beneath them.
_WHOLE = {
    "releasing and taking the GIL": r"PyEval_(Save|Restore)Thread|PyGILState_(Ensure|Release)",
    "converting arguments": r"_?Py(Number_(Long|Index|Float)|(Long|Float|Unicode|Bytes)_As|Arg_"
    r"|Buffer_|Object_(GetBuffer|CheckBuffer|IsInstance|IsTrue|RichCompare|Size|GetIter|LengthHint)"
    r"|Type_IsSubtype|Sequence_|Iter_|Index_)|.*(iter_next|richcompare)",
    "making result and temporary objects": r"_?Py(\w+_(New|From|Pack)|Type_GenericAlloc|_BuildValue"
    r"|List_(Append|Extend)|Object_(GC_Track|Init))|type_call|\w+_(new|alloc)\b",
    "raising and catching exceptions": r"_?Py(Err_(?!Occurred)|TraceBack_|Exception_|Frame_New)",
    "freeing objects": r"_Py_Dealloc|.*dealloc|PyObject_(GC_(Del|UnTrack)|CallFinalizer)",
}
_LEAF = {
    "allocating and freeing memory": r"(__libc_)?(m|c|re)alloc|free|operator (new|delete)"
    r"|_?Py(Mem|Object)_\w*([Aa]lloc|Free)",
    "looking up names and attributes": r".*([GgSs]et[Aa]ttr|GetItem|subscript|Lookup"
    r"|GetMethod|_get\b)|_?PyDict_",
    "calling other objects": r".*([Vv]ectorcall|_[Cc]all|MakeTpCall|RecursiveCall)",
}


@dataclass
class Part:
    instructions: float = 0
    calls: float = 0
    symbols: Counter[str] = field(default_factory=Counter)  # their instructions


def short_path(file: str) -> str:
    """From the package down, or else the name alone."""
    inside = re.split(r"/(?:site-packages|dist-packages|python[\d.]+(?!.*-packages))/", file)
    return inside[-1] if len(inside) > 1 else PurePath(file).name


def function_part(function: Function) -> str:
    return f"Python: {function.name} ({short_path(function.file)})"


@cache
def _owner(library: str) -> str | None:
    """The part of a library's own code. None for the interpreter, the C library and the harness."""
    name = PurePath(library).name
    if _DRIVERS.match(name):
        return DRIVER
    if _PLATFORM.match(name):
        return None
    if "/cuda/bindings/" in library:
        return "the binding's own code"
    if name.startswith(("libffi", "_ctypes")):
        return "ctypes, and the C function that it calls"  # callgrind cannot tell the two apart
    path = PurePath(short_path(library))
    package = ".".join(path.parts[: 2 if path.parts[0] == "cuda" else 1])
    is_packaged = len(path.parts) > 1 and package not in ("lib-dynload", "cuda_overhead")
    return f"the own code of {package if is_packaged else name.partition('.')[0]}"


@cache
def _matching(symbol: str, whole: bool) -> str | None:
    table = _WHOLE if whole else _LEAF
    return next((part for part, pattern in table.items() if re.match(pattern, symbol)), None)


def _exits(stack: Stack) -> list[int]:
    """The places of the frames that a binding called outside itself."""
    owners = [_owner(frame.library) for frame in stack]
    return [i for i, (outer, inner) in enumerate(pairwise(owners), 1) if outer and not inner]


def _tail(stack: Stack) -> tuple[tuple[Frame, ...], Stack] | None:
    """The last call out of a binding, and the frames from there on. None inside a binding."""
    if _owner(stack[-1].library) or any(_owner(frame.library) == DRIVER for frame in stack):
        return None
    last = max(_exits(stack), default=0)
    return stack[last - 1 : last + 1] if last else (), stack[last:]


def _claim(stack: Stack) -> tuple[str, int]:
    """The part of a stack outside Python functions, and the place of the frame that says so."""
    owners = [_owner(frame.library) for frame in stack]
    exits = _exits(stack)
    if DRIVER in owners:
        return DRIVER, owners.index(DRIVER)
    running = max((i for i, frame in enumerate(stack) if frame.symbol == _EVALUATE), default=0)
    for place in (place for place in exits if place > running):
        if part := _matching(stack[place].symbol, whole=True):
            return part, place
    if not owners[-1]:
        last = stack[exits[-1]]
        if part := _matching(last.symbol, whole=False):
            return part, exits[-1]
        if _CPYTHON.match(PurePath(last.library).name):
            return UNNAMED, exits[-1]
    owner = next(owner for owner in reversed(owners) if owner)
    return owner, owners.index(owner, running if owner in owners[running:] else 0)


def _python_shares(
    named: Mapping[Stack, Cost], totals: Mapping[Stack, float]
) -> Counter[int | None]:
    """The instructions of each Python function by its number, and of the case's own under None."""
    weights: dict[Stack, Counter[int | None]] = defaultdict(Counter)
    made: dict[Stack, Counter[int | None]] = defaultdict(Counter)
    for stack, cost in named.items():
        if (tail := _tail(stack)) and tail[0] in totals:
            found = (_NAMED_FRAME.search(frame.symbol) for frame in tail[1])
            numbers: list[int | None] = [None, *(int(each[1]) for each in found if each)]
            if _NAMED_FRAME.search(stack[-1].symbol):
                made[tail[0]].update({numbers[-2]: cost.calls})
            elif "/_native." not in stack[-1].library:
                weights[tail[0]].update({numbers[-1]: cost.instructions})
    shares = Counter[int | None]()
    for key, total in totals.items():
        own = weights[key]
        callers = made[key]
        if key and (called := [number for number in callers.keys() | own if number is not None]):
            first = min(called)  # the way into Python is part of the function that it leads to
            own[first] += own.pop(None, 0)
            callers[first] += callers.pop(None, 0)
        # Naming the frames makes each call slower, and its caller pays for that.
        excess = (own.total() - total) / (callers.total() or float("inf"))
        fair = {number: max(0, ns - excess * callers[number]) for number, ns in own.items()}
        whole = sum(fair.values())
        shares.update(
            {n: total * part / whole for n, part in fair.items()} if whole else {None: total}
        )
    return shares


def parts_of(
    plain: Mapping[Stack, Cost], named: Mapping[Stack, Cost], functions: Sequence[Function]
) -> dict[str, Part]:
    tails = {stack: _tail(stack) for stack in plain}
    into_python = {
        (),
        *(
            tail[0]
            for tail in tails.values()
            if tail and any(f.symbol == _EVALUATE for f in tail[1])
        ),
    }
    parts: dict[str, Part] = defaultdict(Part)
    in_python: dict[Stack, float] = defaultdict(float)
    for stack, cost in plain.items():
        if (tail := tails[stack]) and tail[0] in into_python:
            in_python[tail[0]] += cost.instructions
            continue
        name, place = _claim(stack)
        parts[name].instructions += cost.instructions
        parts[name].calls += cost.calls if place == len(stack) - 1 else 0
        symbol, library = stack[place]
        is_stripped = symbol.startswith("0x")
        parts[name].symbols.update(
            {
                PurePath(library).name.partition(".")[0]
                if is_stripped
                else symbol.partition("(")[0]: cost.instructions
            }
        )
    for number, instructions in _python_shares(named, in_python).items():
        part = parts[LOOP if number is None else function_part(functions[number])]
        part.instructions += instructions
        part.calls += 1 if number is None else functions[number].calls
    return {name: part for name, part in parts.items() if abs(part.instructions) >= 0.5}
