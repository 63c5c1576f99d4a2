"""How workers are started."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# As with pyperf, workers get a small environment. This one also keeps what CUDA needs.
_INHERITED = {
    "PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "LD_PRELOAD", "CONDA_PREFIX",
    "VIRTUAL_ENV", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHON_GIL",
}  # fmt: skip
_INHERITED_PREFIXES = ("CUDA_", "NVIDIA_", "LC_")
_UNDER_EXEC = "CUDA_OVERHEAD_HOST_LOG"
_DRIVER_AND_RUNTIME = ("libcuda.so", "libcudart.so")


def _without_preloaded_driver() -> dict[str, str]:
    """`exec` preloads the host driver for programs, and a worker must load another build of it."""
    if _UNDER_EXEC not in os.environ:
        return {}
    libraries = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    kept = (each for each in libraries if not Path(each).name.startswith(_DRIVER_AND_RUNTIME))
    return {"LD_PRELOAD": ":".join(kept)}


@dataclass(frozen=True)
class Launch:
    timeout: float = 60
    affinity: frozenset[int] = frozenset()
    inherit: tuple[str, ...] = ()
    command: tuple[str, ...] = (sys.executable,)  # the interpreter, after any program that runs it
    variables: Mapping[str, str] = field(default_factory=dict)
    copy_all: bool = False  # of the environment. A trace still records only what `inherit` names
    prelude: str = ""  # code that runs before the worker is imported
    label: str = ""  # errors name it, where a command has several environments

    def environment(self) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if self.copy_all
            or name in _INHERITED
            or name in self.inherit
            or name.startswith(_INHERITED_PREFIXES)
        }
        kept |= _without_preloaded_driver()
        # Importing NumPy would otherwise start threads that spin beside the first slices.
        return {"OPENBLAS_NUM_THREADS": "1", **kept, **self.variables}
