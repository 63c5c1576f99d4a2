"""Telling that memory ran out. Only some libraries say so with a MemoryError."""

import errno
import os
import re
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType

# The words of the dynamic loader, of `threading`, and of C++.
_WORDS = re.compile(
    "failed to map segment|cannot map zero-fill pages|annot allocate memory|out of memory"
    "|can't start new thread|can't allocate lock|bad_alloc"
)
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, comes from a lack of memory."""
    while error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        if isinstance(error, ImportError | OSError | RuntimeError) and _WORDS.search(str(error)):
            return True
        error = error.__context__
    return False


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, since each takes a buffer. Programs get the user's value."""
    before = os.environ.get(_BLAS_THREADS)
    os.environ[_BLAS_THREADS] = "1"
    try:
        yield
    finally:
        del os.environ[_BLAS_THREADS]
        if before is not None:
            os.environ[_BLAS_THREADS] = before


def _is_limited() -> bool:
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


def _ends_the_process(load: Callable[[], object]) -> bool:
    """Whether loading ends a fork of this process. An exception does not count."""
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        if child := os.fork():
            return os.waitpid(child, 0)[1] != 0
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            load()
        finally:
            os._exit(0)
    finally:
        signal.signal(signal.SIGCHLD, on_child)


def load_within_limits(load: Callable[[], ModuleType]) -> ModuleType:
    """Import a library. One that gets no memory as it loads may exit, as OpenBLAS does."""
    with _one_blas_thread():
        if _is_limited() and _ends_the_process(load):
            raise MemoryError
        return load()
