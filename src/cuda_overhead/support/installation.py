"""Where the build put its products. In an editable install they are not beside the source."""

import importlib.util
import os
import sys
from pathlib import Path

from cuda_overhead.support.errors import MeasurementError

REINSTALL = "Reinstall with `pixi reinstall` or `pip install --force-reinstall --no-deps .`"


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
    return str(cache_folder() / "frameworks")
