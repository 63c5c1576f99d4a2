"""Timing the user's step, by a decorator that is added as its file is compiled."""

import ast
import builtins
import ctypes
import functools
import time
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

_DECORATOR = "__cuda_overhead_step__"
_DESCRIPTORS = ("staticmethod", "classmethod", "property")
_GENERATOR = 0x20
_ABS, _REFERENCE_LOOPS = ctypes.CDLL(None).abs, 100


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.FunctionDef]]:
    for child in ast.iter_child_nodes(node):
        is_scope = isinstance(child, ast.FunctionDef | ast.ClassDef)
        name = f"{prefix}.{getattr(child, 'name', '')}" if is_scope else prefix
        if isinstance(child, ast.FunctionDef):
            yield name, child
        if not isinstance(child, ast.expr):
            yield from _functions(child, name)


def compile_with_step(source: bytes, path: str, module: str, step: str) -> CodeType:
    """The step is named by the end of its dotted name: `forward`, `Model.forward` or more."""
    tree = ast.parse(source, path)
    for name, function in _functions(tree, f".{module}"):
        if name.endswith(f".{step.replace(':', '.')}"):
            others = function.decorator_list
            ours = ast.parse(f"{_DECORATOR}({name[1:]!r})", mode="eval").body
            for node in ast.walk(ours):
                ast.copy_location(node, others[0] if others else function)
            others.insert(bool(others) and ast.unparse(others[0]) in _DESCRIPTORS, ours)
    return compile(tree, path, "exec", dont_inherit=True)


def _reference() -> int:
    """The work of the engine's reference, whose time shows the machine's state."""
    call, began = _ABS, time.perf_counter_ns()
    for _ in range(_REFERENCE_LOOPS):
        call(1)
    return (time.perf_counter_ns() - began) // _REFERENCE_LOOPS


class _Standing:
    """Stands for what another decorator made of the step, with its attributes and its binding."""

    def __init__(self, inner: Any, step: Callable[..., Any], *how: Any) -> None:
        self.__inner, self.__step, self.__how = inner, step, how

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__step(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__inner, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if not hasattr(type(self.__inner), "__get__"):
            return self
        decorate, name = self.__how
        return decorate(name, self.__inner.__get__(instance, owner))


def install_decorator(library: ctypes.PyDLL, called: set[str]) -> None:
    """`called` gathers the full names of the functions that ran as the step."""
    library.profilerStepFunction.restype = ctypes.py_object
    begin, end, abandon = map(library.profilerStepFunction, range(3))

    def decorate(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        if getattr(getattr(function, "__code__", None), "co_flags", 0) & _GENERATOR:
            return function  # a call of it only makes the generator
        is_new = True

        @functools.wraps(function)
        def step(*arguments: Any, **keywords: Any) -> Any:
            nonlocal is_new
            if is_new:
                is_new = False
                called.add(name)
            begin()
            try:
                result = function(*arguments, **keywords)
            except BaseException:
                abandon()
                raise
            if end():
                library.profilerReference(ctypes.c_long(min(_reference(), _reference())))
            return result

        return (
            step
            if isinstance(function, FunctionType)
            else _Standing(function, step, decorate, name)
        )

    empty = decorate("", lambda: None)
    for _ in range(5):
        for _ in range(255):
            empty()
        library.profilerTakeEmptySteps()
    called.clear()
    setattr(builtins, _DECORATOR, lambda name: functools.partial(decorate, name))
