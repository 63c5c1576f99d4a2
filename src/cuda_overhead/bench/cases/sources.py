"""The source text of a case, with the helpers and constants that it names."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from cuda_overhead.bench.cases.setup_code import segment, setup_code
from cuda_overhead.support.installation import built_file

TwinPlace = tuple[str, int]  # its file and line, as it registered them
_LINE_END = re.compile(r" *(?:#.*)?(?:\n|$)")


def _with_helpers(name: str, definitions: Mapping[str, str]) -> str:
    needed = [name]
    for current in needed:
        code = re.sub(r'(?<!f)"[^"\n]*"', "", definitions[current])  # a name in quotes is no use
        words = dict.fromkeys(re.findall(r"\w+", code))
        needed += [word for word in words if word in definitions and word not in needed]
    return "\n\n".join(definitions[word] for word in needed)


def _bound_names(node: ast.AST) -> list[str]:
    """What a statement such as `if` or `try` defines, apart from its functions' variables."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    inside = (name for child in ast.iter_child_nodes(node) for name in _bound_names(child))
    return list(dict.fromkeys(inside))


@cache
def _python_definitions(path: Path) -> dict[str, str]:
    try:
        text = decode_source(path.read_bytes())
    except OSError:
        return {}
    lines = text.split("\n")
    definitions = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            first = min(part.lineno for part in [node, *node.decorator_list])
            definitions[node.name] = "\n".join(lines[first - 1 : node.end_lineno])
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            for name in re.findall(r"\w+", ast.unparse(target)):
                definitions[name] = segment(lines, node)
        elif isinstance(node, ast.ImportFrom) and node.level and node.module:
            definitions |= _python_definitions(path.parents[node.level - 1] / f"{node.module}.py")
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            block = segment(lines, node)
            if not block.startswith("if __name__"):
                for name in _bound_names(node) or [f"line {node.lineno}"]:
                    definitions[name] = f"{definitions.get(name, '')}\n{block}".lstrip()
    return definitions


def python_source(function: Callable[..., Any]) -> str:
    definitions = _python_definitions(Path(function.__code__.co_filename))
    if function.__name__ not in definitions:  # made by other code, any of which may matter
        return "\n\n".join(definitions.values())
    return _with_helpers(function.__name__, definitions)


def further_source(function: Callable[..., Any]) -> str:
    """All the statements that make a case's values, if python_source() misses any of them."""
    statements = setup_code(Path(function.__code__.co_filename), function.__name__)
    held = f"\n{python_source(function)}\n"
    missed = any(
        sum(bool(_LINE_END.match(rest)) for rest in held.split(f"\n{text}")[1:]) < count
        for text, count in Counter(statements).items()
    )
    return "\n".join(statements) if missed else ""


def without_budgets(source: str) -> str:
    """A budget changes nothing that is timed, so a saved result stays comparable with a new one."""
    budget = r"""budget\s*=\s*(?:"[^"]*"|'[^']*')"""
    start = r"(?m)^(@[\w.]*case"
    source = re.sub(rf"{start})\(\s*{budget},?\s*\)", r"\1", source)
    source = re.sub(rf"{start}\([^@]*?){budget},\s*(?=\w)", r"\1", source)
    return re.sub(rf"{start}\([^@]*?),\s*{budget}", r"\1", source)


def cut_twin(text: str, line: int) -> str:
    """The twin that starts at a line, with its comment and its helpers.

    clang-format puts a definition on one line, or ends it with a brace at the margin.
    """
    definitions = _cpp_definitions(text)
    helpers = {
        name: block
        for block in definitions.values()
        for name in re.findall(r"^static [^(=]*?(\w+)(?:\(| =)", block, re.MULTILINE)
    }
    return _with_helpers("", {**helpers, "": definitions[line]})


@cache
def _cpp_definitions(text: str) -> dict[int, str]:
    """What stands at the margin, with the comment above and all indented below, by its line."""
    held: list[str] = []
    blocks = {}
    first = 0
    for number, line in enumerate([*text.split("\n"), "end"], 1):
        if first and line[:1] not in ("", " ", "}") and not held[-1].startswith("template"):
            blocks[first] = "\n".join(held).strip()
            held = []
            first = 0
        held.append(line)
        first = first or (number if line and not line.startswith("//") else 0)
    return blocks


@cache
def twin_source(place: TwinPlace) -> str:
    file, line = place
    return cut_twin(built_file("cpp", "benchmarks", file).read_text("utf-8"), line)
