"""Finding cuda.bindings._v2, which only recent releases have."""

import importlib
from typing import Any

import cuda.bindings

from cuda_overhead.cases.status import Unsupported


def load_v2(library: str = "driver") -> Any:
    name = f"cuda.bindings._v2.{library}"
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise Unsupported(
            f"cuda.bindings {cuda.bindings.__version__} lacks {name}, which 13.5.1 has"
        ) from None
