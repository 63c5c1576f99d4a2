"""What one state of a case file declares, read without importing it."""

import ast
from collections.abc import Iterator
from importlib.util import decode_source

from cuda_overhead.bench.cases.setup_code import setup_code_in
from cuda_overhead.bench.cases.sources import without_budgets

_UNREADABLE = (SyntaxError, ValueError, RecursionError)


def declared_cases(data: bytes) -> list[str]:
    try:
        return _case_names(ast.parse(data))
    except _UNREADABLE:
        return []


def _case_names(tree: ast.Module) -> list[str]:
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    spellings = {alias.asname for alias in aliases if alias.name == "case"} | {"case"}

    def is_ours(decorator: ast.expr) -> bool:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        return ast.unparse(called).rpartition(".")[2] in spellings

    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    return [each.name for each in functions if any(map(is_ours, each.decorator_list))]


def code_of_case(data: bytes, name: str) -> list[str] | None:
    """The statements that a case depends on, without comments or layout. None if it is absent."""
    try:
        text = without_budgets(decode_source(data))
        tree = ast.parse(text)
    except _UNREADABLE:
        return None
    if name not in _case_names(tree):
        return None
    needed = ast.parse("\n".join(setup_code_in(text, name)))
    used = {node.id for node in ast.walk(needed) if isinstance(node, ast.Name)}
    return [ast.dump(needed), *sorted(_origins(tree, used | {"*"}))]


def _origins(tree: ast.Module, names: set[str]) -> Iterator[str]:
    """Where the file imports each of these names from."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            own = (each.name for each in node.names if (each.asname or each.name) in names)
            yield from (f"{node.module}.{name}" for name in own)
