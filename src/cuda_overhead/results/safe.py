"""Writing files so that no reader, crash or full disk leaves one cut."""

import contextlib
import fcntl
import os
import shutil
import signal
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cuda_overhead.errors import InputError


def require_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a destination now, rather than after the measurement. This creates nothing."""
    try:
        if path.resolve() in (other.resolve() for other in inputs):
            raise InputError(f"the output would replace the input {path}. Give it another name.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file. Choose another output name.")
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"\0")
    except OSError as error:
        raise InputError(
            f"cannot write in {path.parent} ({error.strerror}). Choose another place."
        ) from None


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep out other writers and Ctrl-C, so that files written together are replaced together."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    finally:
        os.close(descriptor)


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def write_together(files: Mapping[Path, bytes]) -> None:
    """Replace files in one folder, keeping each earlier one as NAME.bak."""
    folder = next(iter(files)).parent
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with exclusive(folder):
            replace_files(files)
    except OSError:
        with contextlib.suppress(OSError):
            folder.rmdir()  # only if it is empty
        raise


def replace_files(files: Mapping[Path, bytes]) -> None:
    """Every step that needs disk space comes before the first rename."""
    renames: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            if path.exists():
                renames[backup := _temporary_beside(path)] = path.with_name(path.name + ".bak")
                shutil.copy2(path, backup)
            renames[staged := _temporary_beside(path)] = path
            with staged.open("xb") as output:
                output.write(data)
                output.flush()
                os.fsync(output.fileno())
        for staged, path in renames.items():
            staged.replace(path)
    finally:
        for staged in renames:
            staged.unlink(missing_ok=True)
