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

from cuda_overhead.support.errors import InputError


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
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM. A signal mask would not do: any other thread can take them."""
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep out other writers and Ctrl-C, so that files written together are replaced together."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        with uninterrupted():
            yield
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
    """Every step that needs disk space comes before the first rename. All are replaced, or none."""
    staged = {path: _temporary_beside(path) for path in files}
    backups = {path: _temporary_beside(path) for path in files if path.exists()}
    try:
        for path, backup in backups.items():
            shutil.copy2(path, backup)
        for path, data in files.items():
            with staged[path].open("xb") as output:
                output.write(data)
                output.flush()
                os.fsync(output.fileno())
        _rename_all(staged, backups)
    finally:
        for temporary in (*staged.values(), *backups.values()):
            temporary.unlink(missing_ok=True)


def _rename_all(staged: Mapping[Path, Path], backups: Mapping[Path, Path]) -> None:
    try:
        for path, new in staged.items():
            new.replace(path)
    except BaseException:
        for path in (path for path, new in staged.items() if not new.exists()):
            backups[path].replace(path) if path in backups else path.unlink()
        raise
    for path, backup in backups.items():
        backup.replace(path.with_name(path.name + ".bak"))
