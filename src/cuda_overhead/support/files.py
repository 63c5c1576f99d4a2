"""Looking at the start of a file, and showing its path."""

import re
from pathlib import Path

from cuda_overhead.support.errors import InputError

# What leads up to a library's package, or to a generated file with a hash for its name.
_LIBRARY = re.compile(r".*/(?:(?:site|dist)-packages|lib/python3\.\d+t?)/|.*/(?=[^/]{40,}\.py$)")


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def shown_path(file: str) -> str:
    """From the working folder, if it lies there."""
    return file.removeprefix(f"{Path.cwd()}/")


def short_path(file: str) -> str:
    """A library's file, from its package on."""
    return _LIBRARY.sub("", file)
