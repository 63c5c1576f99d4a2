"""Running the main script with probes in it.

Python compiles a script in C, where nothing can be added. But first it asks the path hooks whether
the script is an archive, and if so runs the `__main__` that their finder gives it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType

Compile = Callable[[bytes, str], CodeType]


class _Archive:
    """The finder, and the loader of a `__main__` that only calls `run`."""

    def __init__(self, path: str, compile_script: Compile) -> None:
        self._path, self._compile = path, compile_script

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "__main__" else None  # type: ignore[arg-type]

    def get_code(self, name: str) -> CodeType:
        return compile("__loader__.run()", __file__, "exec")

    def run(self) -> None:
        """Make everything as it is for a script, and run that."""
        path = self._path
        del sys.path_importer_cache[path]
        sys.path.remove(path)
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        loader = SourceFileLoader("__main__", path)
        scope = vars(sys.modules["__main__"])
        scope.update(__file__=path, __loader__=loader, __spec__=None, __package__=None)
        code = None
        try:
            code = self._compile(loader.get_data(path), path)
            exec(code, scope)
        except SystemExit:
            raise
        except BaseException as error:  # noqa: BLE001 - it is shown as Python would show it
            error.__traceback__ = code and error.__traceback__ and error.__traceback__.tb_next
            sys.excepthook(type(error), error, error.__traceback__)
            sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)


def take_over(script: str, compile_script: Compile) -> None:
    def hook(path: str) -> _Archive:
        if os.path.abspath(path) != script:
            raise ImportError
        sys.path_hooks.remove(hook)
        return _Archive(path, compile_script)

    sys.path_hooks.append(hook)
