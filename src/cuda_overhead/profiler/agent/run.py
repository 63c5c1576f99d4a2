"""Runs the user's program as Python would, with the profiler on.

This folder imports nothing else of ours.
"""

import atexit
import ctypes
import json
import os
import runpy
import sys
import sysconfig
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import Any

from .layout import find_layout
from .steps import compile_with_step, install_decorator

_HERE = str(Path(__file__).parent)
_OWN, _LIBRARY, _IMPORT, _COMPILER, _PROFILER = range(5)  # as Kind, in cpp/profiler/frames.hpp
_COMPILERS = (
    "/numba/core/compiler", "/numba/cuda/compiler.py", "/numba/cuda/codegen.py",
    "/triton/compiler/code_generator.py", "/triton/backends/nvidia/compiler.py",
    "/triton/runtime/build.py", "/torch/_dynamo/convert_frame.py",
    "/torch/_inductor/async_compile.py", "/torch/utils/cpp_extension.py", "/cuda/tile/_compile.py",
    "/tvm_ffi/cpp/", "/pycuda/compiler.py",
)  # fmt: skip


def _rules(job: dict[str, Any]) -> list[tuple[int, str]]:
    """What a path that holds each text is. The first that fits counts, and the rest are own."""
    package = job["module"] and f"-packages/{job['module'].partition('.')[0]}"
    return [
        (_PROFILER, _HERE),
        (_IMPORT, "<frozen importlib._bootstrap"),
        *((_COMPILER, part) for part in _COMPILERS),
        *([(_OWN, f"{package}/"), (_OWN, f"{package}.py")] if package else [(_OWN, job["script"])]),
        *((_LIBRARY, part) for part in ("/site-packages/", "/dist-packages/", *job["generated"])),
        (_LIBRARY, sysconfig.get_path("stdlib") + "/"),
    ]


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() and c != "\\" else f"\\U{ord(c):08x}" for c in text)


def _open_profiler(job: dict[str, Any], rules: list[tuple[int, str]]) -> ctypes.PyDLL:
    if sys.implementation.name != "cpython":
        sys.exit("only CPython can be profiled")
    library = ctypes.PyDLL(job["library"])
    texts = "".join(f"{kind}{_escaped(text)}\0" for kind, text in rules).encode()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(texts))  # the library reads it to the very end
    layout = (ctypes.c_int64 * 9)(*find_layout())
    if error := library.profilerOpen(job["record"].encode(), layout, texts):
        sys.exit(f"its record cannot be opened ({os.strerror(error)})")
    check = compile("\n" * 41 + "[0, (lambda: line())()][1]", "check", "eval")
    if eval(check, {"line": library.profilerLine}) != 42:
        sys.exit(f"the frames of Python {sys.version.split()[0]} cannot be read")
    return library


def _mark_steps(step: str, rules: list[tuple[int, str]]) -> None:
    """No such code goes into __pycache__, or comes from there."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if next((kind for kind, text in rules if text in loader.path), _OWN) == _OWN:
            source = loader.get_data(loader.path)
            if step.replace(":", ".").rpartition(".")[2].encode() in source:
                return compile_with_step(source, loader.path, name, step)
        return usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _run(job: dict[str, Any], loaded: set[str]) -> None:
    sys.modules["__main__"] = main = ModuleType("__main__")
    sys.argv[:] = [job["given"], *job["arguments"]]
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(Path.cwd() if job["module"] else Path(job["script"]).resolve().parent)
    for name in [name for name in sys.modules if Path(sys.path[0], f"{name}.py").exists()]:
        if name not in loaded:  # we imported it, and the program has its own
            del sys.modules[name]
    if job["module"]:
        runpy._run_module_as_main(job["module"])  # type: ignore[attr-defined]
        return
    script = Path(job["script"])
    main.__file__, main.__loader__ = str(script), SourceFileLoader("__main__", str(script))
    code = compile_with_step(script.read_bytes(), str(script), script.stem, job["step"] or "")
    exec(code, vars(main))


def _without_our_frames(trace: TracebackType | None) -> TracebackType | None:
    entries = []
    while trace:
        if not trace.tb_frame.f_code.co_filename.startswith(_HERE):
            entries.append(trace)
        trace = trace.tb_next
    for entry in reversed(entries):
        trace = TracebackType(trace, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return trace


def _frameworks() -> dict[str, str | None]:
    """Those that the program imported. PyTorch comes with the CUDA that it was built for."""
    found: dict[str, str | None] = {n: None for n in ("jax", "tensorflow") if n in sys.modules}
    if "torch.version" in sys.modules:
        found["torch"] = getattr(sys.modules["torch.version"], "cuda", None)
    return found


def main(loaded: set[str]) -> None:
    job, called, process = json.loads(Path(sys.argv[1]).read_bytes()), set[str](), os.getpid()
    library = _open_profiler(job, rules := _rules(job))
    if job["step"]:
        install_decorator(library, called)
        _mark_steps(job["step"], rules)

    @atexit.register  # after the program's threads, and its own exit handlers
    def stop() -> None:
        library.profilerStop()
        if os.getpid() == process:
            maps = Path("/proc/self/maps").read_text("utf-8", "replace")
            ending = {
                "maps": maps,
                "steps": sorted(called),
                "python": sys.version.split()[0],
                "frameworks": _frameworks(),
            }
            Path(job["ending"]).write_text(json.dumps(ending))

    library.profilerStart(bool(job["step"]), ctypes.c_long(job["warmup"]))
    try:
        _run(job, loaded)
    except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 - it is shown as Python would show it
        error.__traceback__ = _without_our_frames(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)
