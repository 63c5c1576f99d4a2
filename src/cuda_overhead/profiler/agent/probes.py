"""Compiling probes into a function or a line, as its file is loaded.

A probe is a call of a C function inside the function's own body. Nothing is wrapped, so the
function keeps its identity, its signature and its depth of recursion.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .targets import ENTER, LEAVE, Targets

Function = ast.FunctionDef | ast.AsyncFunctionDef
_RESULT, _LATE = "__cuda_overhead_result__", "__cuda_overhead_late_leave__"
_JIT = re.compile(r"\b(n?jit|(gu)?vectorize|cfunc)\b")


def _statement(source: str, place: ast.stmt) -> ast.stmt:
    (made,) = ast.parse(source).body
    for node in ast.walk(made):
        if isinstance(node, ast.expr | ast.stmt):
            node.lineno = node.end_lineno = place.lineno
            node.col_offset = node.end_col_offset = place.col_offset
    return made


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly within a node."""
    for _, value in ast.iter_fields(node):
        if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
            yield value
        elif isinstance(value, list):
            for part in value:
                if isinstance(part, ast.ExceptHandler | ast.match_case):
                    yield part.body


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    for statement in [each for block in _blocks(node) for each in block]:
        is_scope = isinstance(statement, Function | ast.ClassDef)
        name = f"{prefix}.{getattr(statement, 'name', '')}" if is_scope else prefix
        if isinstance(statement, Function):
            yield name, statement
        yield from _functions(statement, name)


def _probed_return(statement: ast.Return, probe: str, has_cleanup: bool) -> list[ast.stmt]:
    if has_cleanup:
        leave = _statement(f"{_LATE} = {ENTER}('d')", statement)
    else:
        leave = _statement(f"{LEAVE}({probe!r}, None)", statement)
    if not statement.value:
        return [leave, statement]
    keep = _statement(f"{_RESULT} = None", statement)
    assert isinstance(keep, ast.Assign)
    keep.value = statement.value
    return [keep, leave, _statement(f"return {_RESULT}", statement)]


def _probe_returns(node: ast.AST, probe: str, has_cleanup: bool = False) -> None:
    has_cleanup |= isinstance(node, ast.With | ast.AsyncWith) or bool(getattr(node, "finalbody", 0))
    for block in _blocks(node):
        probed = []
        for statement in block:
            if isinstance(statement, ast.Return):
                probed += _probed_return(statement, probe, has_cleanup)
                continue
            if not isinstance(statement, Function | ast.ClassDef):
                _probe_returns(statement, probe, has_cleanup)
            probed.append(statement)
        block[:] = probed


def _is_jitted(function: Function) -> bool:
    """Numba compiles a function's bytecode, and knows no probe."""
    return any(_JIT.search(ast.unparse(each)) for each in function.decorator_list)


def _probe_step(function: Function, probe: str) -> None:
    """A step that raises is no step. So it needs no `finally`, which breaks Dynamo's graphs."""
    _probe_returns(function, probe)
    start = int(ast.get_docstring(function) is not None)
    function.body.insert(start, _statement(f"{ENTER}({probe!r})", function))
    function.body.append(_statement(f"{LEAVE}({probe!r}, None)", function))


def _probe_span(function: Function, probe: str) -> None:
    start = int(ast.get_docstring(function) is not None)
    guarded = _statement(f"try: pass\nfinally: {LEAVE}({probe!r}, None)", function)
    assert isinstance(guarded, ast.Try)
    guarded.body = function.body[start:] or guarded.body
    function.body[start:] = [_statement(f"{ENTER}({probe!r})", function), guarded]


def _probe_line(node: ast.AST, line: int, probe: str) -> bool:
    """A loop's own line stands for each of its iterations. Return whether the line has code."""
    for block in _blocks(node):
        for number, statement in enumerate(block):
            if not statement.lineno <= line <= (statement.end_lineno or 0):
                continue
            if statement.lineno < line and _probe_line(statement, line, probe):
                return True
            inner = [inner[0].lineno for inner in _blocks(statement)]
            if inner and statement.lineno < line >= min(inner):
                return False  # it is a blank line or a comment in the statement's body
            if isinstance(statement, ast.For | ast.AsyncFor | ast.While | Function):
                block = statement.body
                number = 0
            is_docstring = isinstance(getattr(block[number], "value", None), ast.Constant)
            block.insert(number + is_docstring, _statement(f"{ENTER}({probe!r})", statement))
            return True
    return False


def add_probes(tree: ast.Module, path: str, module: str, targets: Targets) -> bool:
    """Return whether the step is in this file."""
    has_step = False
    if line := targets.line_in(path):
        has_step = _probe_line(tree, line, f"l{targets.step}")
    spans = targets.spans_in(path)
    for name, function in list(_functions(tree, module)):
        if targets.is_step(name, path):
            if not _is_jitted(function):
                _probe_step(function, f"s{name}")
            has_step = True
        elif function.name in spans:
            _probe_span(function, spans[function.name])
    return has_step
