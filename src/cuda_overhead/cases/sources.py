"""The source text of a case, with the helpers and constants that it names."""

import ast
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from cuda_overhead.installation import built_file

_TWIN = re.compile(r"^TWIN\((\w+), (\w+)\)", re.MULTILINE)


def _with_helpers(name: str, definitions: Mapping[str, str]) -> str:
    needed = [name]
    for current in needed:
        words = dict.fromkeys(re.findall(r"\w+", definitions[current]))
        needed += [word for word in words if word in definitions and word not in needed]
    return "\n\n".join(definitions[word] for word in reversed(needed))


@cache
def _python_definitions(path: Path) -> dict[str, str]:
    data = path.read_bytes()
    lines = data.decode("utf-8", errors="replace").splitlines()
    definitions = {}
    for node in ast.parse(data).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            name, first = node.name, min(part.lineno for part in [node, *node.decorator_list])
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name, first = ast.unparse(target), node.lineno
        else:
            continue
        definitions[name] = "\n".join(lines[first - 1 : node.end_lineno])
    return definitions


def python_source(path: Path, function: str) -> str:
    definitions = _python_definitions(path)
    if function not in definitions:  # made by other code, any of which may matter
        return "\n\n".join(definitions.values())
    return _with_helpers(function, definitions)


@cache
def twin_sources() -> dict[str, str]:
    """The C++ of every twin in this build, by ID."""
    sources = {}
    for path in sorted(built_file("twin_sources").glob("*.cpp")):
        # clang-format leaves a blank line between definitions, and indents all inside them.
        blocks = re.split(r"\n\n(?=\S)", path.read_text("utf-8").strip())
        helpers = {
            match[1]: block
            for block in blocks
            if (match := re.search(r"^static [^(=]*?(\w+)(?:\(| =)", block, re.MULTILINE))
        }
        for block in blocks:
            if match := _TWIN.search(block):
                sources[f"{match[1]}.{match[2]}"] = _with_helpers("", {**helpers, "": block})
    return sources
