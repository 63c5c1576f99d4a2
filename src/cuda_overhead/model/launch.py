"""How workers are started."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

# As with pyperf, workers get a small environment. This one also keeps what CUDA needs.
_INHERITED = {
    "PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "LD_PRELOAD", "CONDA_PREFIX",
    "VIRTUAL_ENV", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHON_GIL",
}  # fmt: skip
_INHERITED_PREFIXES = ("CUDA_", "NVIDIA_", "LC_")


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
        # Importing NumPy would otherwise start threads that spin beside the first slices.
        return {"OPENBLAS_NUM_THREADS": "1", **kept, **self.variables}
