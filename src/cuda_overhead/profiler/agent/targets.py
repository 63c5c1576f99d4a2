"""Which functions and lines get a probe. A probe's name starts with a letter for its kind."""

from __future__ import annotations

import os

ENTER, LEAVE = "__cuda_overhead_enter__", "__cuda_overhead_leave__"
# By the end of a file's path, the functions whose time stands apart from the loop.
_COMPILERS = {
    "torch/_dynamo/convert_frame.py": ("torch.compile", ["_compile"]),
    "torch/_dynamo/backends/common.py": ("backward pass", ["_wrapped_bw_compiler"]),
    "torch/_inductor/compile_fx.py": ("Inductor", ["compile_fx_inner"]),
    "torch/_inductor/runtime/triton_heuristics.py": (
        "autotuning",
        ["precompile", "autotune_to_one_config"],
    ),
    "torch/utils/cpp_extension.py": ("C++ extension", ["_jit_compile"]),
    "triton/compiler/compiler.py": ("Triton", ["compile"]),
    "triton/runtime/autotuner.py": ("autotuning", ["benchmark"]),
    "triton/runtime/build.py": ("Triton", ["_build"]),
    "numba/cuda/dispatcher.py": ("Numba", ["compile"]),
    "numba/core/dispatcher.py": ("Numba", ["compile"]),
    "cuda/tile/_compile.py": ("cuda-tile", ["compile_tile"]),
    "tvm_ffi/cpp/extension.py": ("tvm-ffi", ["build", "build_inline"]),
    "pycuda/compiler.py": ("PyCUDA", ["compile_plain"]),
}
_SPANS = {
    **{file: dict.fromkeys(names, f"c{what}") for file, (what, names) in _COMPILERS.items()},
    "torch/autograd/graph.py": {"_engine_run_backward": "b"},
}
_SPAN_FILES = tuple(f"/{file}" for file in _SPANS)


class Targets:
    def __init__(self, step: str | None, own_package: str | None) -> None:
        self.step = step or ""
        file, _, line = self.step.rpartition(":")
        self._file, self._line = (file, int(line)) if file and line.isdigit() else ("", 0)
        self._name = "" if self._line else self.step.replace(":", ".")
        self._own_package = own_package

    def spans_in(self, path: str) -> dict[str, str]:
        """The probes, by the names of their functions."""
        if not path.endswith(_SPAN_FILES):
            return {}
        return next(spans for file, spans in _SPANS.items() if path.endswith(f"/{file}"))

    def line_in(self, path: str) -> int:
        if not self._line:
            return 0
        if os.path.isabs(self._file):
            return self._line if os.path.realpath(path) == self._file else 0
        return self._line if path.endswith(f"/{self._file}") else 0

    def _may_hold_function(self, path: str) -> bool:
        """A bare name such as `step` would match in every library, so it is the user's own."""
        if "." in self._name or (self._own_package and f"-packages/{self._own_package}" in path):
            return True
        is_library = "-packages/" in path or path.startswith(os.path.dirname(os.__file__) + "/")
        return bool(self._name) and not is_library

    def is_step(self, name: str, path: str) -> bool:
        return f".{name}".endswith(f".{self._name}") and self._may_hold_function(path)

    def concern(self, path: str, module: str) -> bool:
        """Whether the file may get a probe. Most are told apart without being parsed."""
        if self.spans_in(path) or self.line_in(path):
            return True
        if not self._may_hold_function(path):
            return False
        *scopes, function = self._name.split(".")
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError:
            return False
        outside = module.split(".")
        return function.encode() in source and all(
            scope in outside or scope.encode() in source for scope in scopes
        )
