"""Where the build put its products. In an editable install they are not beside the source."""

import importlib.util
import os
import sys
from contextlib import suppress
from pathlib import Path

from cuda_overhead.support.errors import MeasurementError

REINSTALL = "Reinstall with `pixi reinstall` or `pip install --force-reinstall --no-deps .`"
# The user chooses the cache's folder, and may have a `frameworks` of their own there.
FRAMEWORKS = "cuda-overhead-frameworks"
BYTECODE = "cuda-overhead-bytecode"
OWN_MARK = ".made-by-cuda-overhead"


def built_file(*parts: str) -> Path:
    folders: list[str | Path] = [
        *sys.modules["cuda_overhead"].__path__,
        *(Path(entry, "cuda_overhead") for entry in sys.path),
    ]
    for folder in folders:
        if (path := Path(folder, *parts)).exists():
            return path.resolve()
    raise MeasurementError(f"the C++ part is not built ({'/'.join(parts)} is missing). {REINSTALL}")


def benchmarks_folder() -> Path:
    spec = importlib.util.find_spec("cuda_overhead.benchmarks")
    assert spec and spec.origin
    return Path(spec.origin).parent


def cache_folder() -> Path:
    if chosen := os.environ.get("CUDA_OVERHEAD_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cuda-overhead")


def framework_caches() -> str:
    return str(_own_folder(FRAMEWORKS))


def bytecode_cache() -> str:
    return str(_own_folder(BYTECODE))


def _own_folder(name: str) -> Path:
    """A folder of the cache for other programs to fill. It gets the mark only if this makes it."""
    folder = cache_folder() / name
    with suppress(OSError):  # it is there, or the program that needs it will say why it cannot be
        folder.mkdir(parents=True)
        (folder / OWN_MARK).touch()
    return folder
