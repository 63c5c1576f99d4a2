"""Recognising code that runs through a framework, or through the CUDA runtime."""

import ast
import importlib.util
import re
import sys
import traceback
from collections.abc import Collection
from functools import cache

_PACKAGES = (
    "torch", "cupy", "cupyx", "cupy_backends", "jax", "jaxlib", "tensorflow", "triton", "warp",
    "numba.cuda", "cuda.tile", "tvm_ffi", "pycuda", "cuda.cudart", "cuda.bindings.runtime",
)  # fmt: skip
_DISTRIBUTIONS = ("torch", "triton", "numba-cuda", "cuda-tile", "apache-tvm-ffi", "pycuda")


@cache
def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def imported() -> list[str]:
    """The frameworks that are. cuda.core imports the bindings' runtime without using it."""
    return [name for name in _PACKAGES[:-2] if name in sys.modules]


def versions() -> str:
    from importlib.metadata import distributions  # it is slow to import

    found = ((name, next(iter(distributions(name=name)), None)) for name in _DISTRIBUTIONS)
    return ", ".join(f"{name} {each.version}" for name, each in found if each) or "none"


def is_runtime(module: str) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in _PACKAGES)


def imported_names(tree: ast.Module) -> set[str]:
    """The names under which a file imports such packages, or things from them."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {a.asname or a.name for a in node.names if is_runtime(prefix + a.name)}
    return names


def is_used(names: Collection[str], source: str) -> bool:
    code = ast.walk(ast.parse(source))
    used = {ast.unparse(node) for node in code if isinstance(node, ast.Name | ast.Attribute)}
    return not used.isdisjoint(names)


def is_cause_of(error: BaseException) -> bool:
    """Whether such a package raised the error, or is itself missing."""
    modules = [type(error).__module__, getattr(error, "name", None) or ""]
    modules += [f.f_globals.get("__name__", "") for f, _ in traceback.walk_tb(error.__traceback__)]
    return any(is_runtime(str(module)) for module in modules)


def case_names(tree: ast.Module) -> list[str]:
    """The cases of a file that could not be imported."""
    return [
        node.name
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
        and any(re.search(r"case\b", ast.unparse(line)) for line in node.decorator_list)
    ]
