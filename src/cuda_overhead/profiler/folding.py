"""Leaving out of a stack the frames that a user cannot act on. Their time goes to their callers."""

import re
from functools import lru_cache

from cuda_overhead.profiler.record import Kind
from cuda_overhead.profiler.stacks import Frame, Stack

# The end of a file's path, and the last part of a function's name.
_PLUMBING = re.compile(
    r"/torch/nn/modules/module\.py:(_call_impl|inner|_slow_forward)"
    r"|/torch/utils/_contextlib\.py:(decorate_context|generator_context)"
    r"|/torch/amp/autocast_mode\.py:decorate_autocast"
    r"|/torch/optim/(optimizer|lr_scheduler)\.py:(wrapper|_use_grad|maybe_fallback)"
    r"|/torch/autograd/graph\.py:_engine_run_backward"
    r"|/torch/_ops\.py:__call__"
    r"|/torch/_jit_internal\.py:fn"
    r"|/contextlib\.py:inner"
    r"|/threading\.py:(_bootstrap_inner|_bootstrap|run)"
    r"|runpy(\.py|>):\w+"
    r"|/pluggy/\w+\.py:\w+"
)


@lru_cache(1 << 14)
def _is_plumbing(file: str, name: str) -> bool:
    found = _PLUMBING.search(text := f"{file}:{name.rpartition('.')[2]}")
    return bool(found and found.end() == len(text))


def _is_shown(frame: Frame) -> bool:
    return (
        frame.kind != Kind.FRAME
        or frame.origin == "own"
        or not _is_plumbing(frame.file, frame.name)
    )


def folded(stack: Stack) -> Stack:
    return tuple(filter(_is_shown, stack))
