"""What the frameworks' cases share."""

import importlib
from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.support.errors import Unsupported

# The suite's kernels, by their number of pointers.
KERNEL_NAMES = {0: "take_nothing", 1: "store_float", 16: "take_16_pointers"}


def load(bench: Bench, name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise Unsupported(f"it needs {error.name}, which is not installed") from None


def load_torch(bench: Bench) -> Any:
    torch = load(bench, "torch")
    if not torch.version.cuda:
        raise Unsupported("this PyTorch is built without CUDA")
    torch.cuda.set_device(bench.device_ordinal())
    return torch


def tensors(bench: Bench, count: int) -> list[Any]:
    torch = bench.once(load_torch)
    return [torch.zeros(16, device="cuda") for _ in range(count)]
