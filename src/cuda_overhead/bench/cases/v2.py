"""Finding cuda.bindings._v2, which only recent releases have."""

import importlib
from typing import Any

import cuda.bindings

from cuda_overhead.support.errors import Unsupported


def load_v2(library: str = "driver") -> Any:
    return load_bindings_module(f"cuda.bindings._v2.{library}")


def load_bindings_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise Unsupported(
            f"cuda.bindings {cuda.bindings.__version__} lacks {name}, which 13.5.1 has"
        ) from None
