"""The top-level statements that can change a value which a case uses."""

import ast
import builtins
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

_ANYTHING = "*"  # what a call into another module may change
_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MUTABLE = ast.Call | ast.List | ast.Dict | ast.Set | ast.comprehension | ast.Name
_USUAL_IMPORTS = ("driver", "numpy")
_REFLECTIVE = {"exec", "globals", "vars"}
_READ_ONLY = vars(builtins).keys() - {"setattr", "delattr", "next"} - _REFLECTIVE


class _Statement(NamedTuple):
    text: str
    uses: set[str]
    changes: set[str]


def _root(node: ast.AST) -> str:
    """The name at the start of `a.b[0]` or `a.b().c`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _names(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _run_now(node: ast.AST) -> Iterator[ast.AST]:
    """A node with all in it but the insides of functions."""
    yield node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from _run_now(child)


class _File:
    def __init__(self, tree: ast.Module) -> None:
        nodes = list(_run_now(tree))
        self._defined = {n.name: n for n in nodes if isinstance(n, _DEFINITION)}
        imported = {n.asname or n.name.split(".")[0] for n in nodes if isinstance(n, ast.alias)}
        self._outside = imported | _REFLECTIVE
        self._parts: dict[str, set[str]] = {}  # of each value that can change in place
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                self._parts[node.name] = set()
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
                value = node.iter if isinstance(node, ast.For) else node.value
                if value and any(isinstance(part, _MUTABLE) for part in ast.walk(value)):
                    is_new = isinstance(value, ast.Call) and not isinstance(node, ast.For)
                    shared = set() if is_new else _names(value)
                    for name in _names(node, ast.Store):
                        self._parts.setdefault(name, set()).update(shared)

    def changes(self, node: ast.AST, called: set[str], local: bool = False) -> set[str]:
        found: set[str] = set()
        for part in _run_now(node):
            if isinstance(part, _DEFINITION):
                found.add(part.name)
                found = found.union(*(self._call(_root(d), called) for d in part.decorator_list))
            elif isinstance(part, ast.alias) and part.asname and part.name not in _USUAL_IMPORTS:
                found.add(part.asname)
            elif isinstance(part, ast.AugAssign) and not local:
                found |= self._in_place(_root(part.target))
            elif isinstance(part, ast.Global):
                found.update(part.names)
            elif isinstance(getattr(part, "ctx", None), ast.Store | ast.Del):
                if not isinstance(part, ast.Name):
                    found |= self._in_place(_root(part))
                elif not local:
                    found.add(part.id)
            elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
                found |= {_ANYTHING} if _root(part.value) in self._outside else set()
            elif isinstance(part, ast.Call) and (callee := _root(part)) not in _READ_ONLY:
                given = {callee, *map(_root, [*part.args, *(k.value for k in part.keywords)])}
                if callee in self._defined and isinstance(part.func, ast.Attribute):
                    given |= _names(self._defined[callee])  # it may have returned any of them
                found = found.union(*map(self._in_place, given & self._parts.keys()))
                found |= self._call(callee, called)
        return found

    def _in_place(self, name: str) -> set[str]:
        """A change to a value may be one to any value that it was made from."""
        reached = [name]
        for current in reached:
            reached += (self._parts.get(current, set()) & self._parts.keys()).difference(reached)
        return {_ANYTHING} if name in self._outside else set(reached)

    def _call(self, name: str, called: set[str]) -> set[str]:
        if name not in self._defined or name in called:
            return set()
        called.add(name)
        body = self._defined[name].body
        methods = [line for part in body if isinstance(part, _DEFINITION) for line in part.body]
        found = set().union(*(self.changes(line, called, True) for line in [*body, *methods]))
        return found - self._defined.keys()


def segment(lines: Sequence[str], node: ast.stmt) -> str:
    """As ast.get_source_segment, which splits the whole text again for each node."""
    own = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
    own[-1] = own[-1][: node.end_col_offset]
    return b"\n".join(own)[node.col_offset :].decode()


def _is_main_guard(node: ast.stmt) -> bool:
    is_plain = isinstance(node, ast.If) and not node.orelse
    return is_plain and ast.unparse(node).startswith("if __name__ == '__main__':")


@cache
def _text_of(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except OSError:
        return ""


@cache
def _statements(text: str) -> list[_Statement]:
    tree = ast.parse(text)
    file = _File(tree)
    lines = text.split("\n")
    found = []
    for node in tree.body:
        start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        if not _is_main_guard(node):
            own = segment(lines, node) if start == node.lineno else None
            whole = own or "\n".join(lines[start - 1 : node.end_lineno])
            found.append(_Statement(whole, _names(node), file.changes(node, set())))
    return found


def setup_code(path: Path, function: str) -> list[str]:
    return setup_code_in(_text_of(path), function)


def setup_code_in(text: str, function: str) -> list[str]:
    """In the file's order. In doubt a statement counts, which can only withhold a comparison."""
    statements = _statements(text)
    used = {function, _ANYTHING}
    size = 0
    while size < (size := len(used)):
        used = used.union(*(each.uses for each in statements if each.changes & used))
    return [each.text for each in statements if each.changes & used]
