"""Looking at the start of a file, and showing its path."""

from pathlib import Path

from cuda_overhead.support.errors import InputError


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def shown_path(file: str) -> str:
    """From the working folder, if it lies there."""
    return file.removeprefix(f"{Path.cwd()}/")
