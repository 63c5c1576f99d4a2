"""Writing files so that no reader, crash or full disk leaves one cut."""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.signals import uninterrupted


def destination(path: Path) -> Path:
    """The file that a write reaches, through any symbolic links. It need not exist."""
    return Path(os.path.realpath(path))


def backup_of(path: Path) -> Path:
    """Where a file's earlier contents go: NAME.bak, beside the file and not beside a link to it."""
    file = destination(path)
    return file.with_name(f"{file.name}.bak")


def require_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a destination now, rather than after the measurement. This creates nothing."""
    kept = set(map(destination, inputs))
    try:
        for changed in _changed_by([path]):
            if (file := destination(changed)) in kept:
                raise InputError(
                    f"the output would replace the input {changed}. Give it another name."
                )
            folder = next(parent for parent in file.parents if os.path.lexists(parent))
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(b"\0")
    except OSError as error:
        place = destination(path).parent if os.path.islink(path) else path.parent  # noqa: PTH114
        raise InputError(
            f"cannot write in {place} ({error.strerror}). Choose another place."
        ) from None


def require_apart(paths: Iterable[Path]) -> None:
    """Refuse outputs that links make into one file, since the last would replace the others."""
    seen: dict[Path, Path] = {}
    for path in paths:
        if (other := seen.setdefault(destination(path), path)) != path:
            raise InputError(f"{other} and {path} are one file. Remove the link.")


def _changed_by(paths: Iterable[Path]) -> list[Path]:
    """The files and their backups. It refuses one that must not be replaced."""
    changed = []
    for path in paths:
        changed.append(path)
        if _is_replaced(path):
            changed.append(backup_of(path))
            _is_replaced(backup_of(path))
    require_apart(changed)
    return changed


def _is_replaced(path: Path) -> bool:
    """Whether a file is there. A rename heeds no file's mode, and nor does root, so this does."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return False
    if not stat.S_ISREG(mode):
        raise InputError(f"{path} is not a plain file. Choose another output name.")
    if not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only. Make it writable, or choose another output name.")
    return True


@contextlib.contextmanager
def exclusive(paths: Collection[Path]) -> Iterator[None]:
    """Keep out other writers and Ctrl-C, so that files written together are replaced together.

    It makes the files' folders, and removes a new one that stays empty.
    """
    with contextlib.ExitStack() as stack:
        for folder in sorted({destination(path).parent for path in paths}):
            if not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_empty, folder)
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            with contextlib.suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        with uninterrupted():
            yield


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def write_together(files: Mapping[Path, bytes]) -> None:
    """Replace files, through any links, keeping each earlier one as NAME.bak."""
    with exclusive(files):
        replace_files(files)


def replace_files(files: Mapping[Path, bytes]) -> None:
    """Every step that needs disk space comes before the first rename. All are replaced, or none."""
    _changed_by(files)
    contents = {destination(path): data for path, data in files.items()}
    backups = {file: destination(backup_of(file)) for file in contents if file.exists()}
    staged = {file: _temporary_beside(file) for file in contents}
    undo = {file: _temporary_beside(file) for file in backups}
    # A link may lead a backup to another file system, which no rename reaches.
    kept = {
        file: undo[file] if backup.parent == file.parent else _temporary_beside(backup)
        for file, backup in backups.items()
    }
    try:
        for file in backups:
            for copy in {undo[file], kept[file]}:
                _write_like(file, copy, file.read_bytes())
                shutil.copystat(file, copy)
        for file, data in contents.items():
            _write_like(file, staged[file], data)
        _rename_all(staged, undo)
        for file, backup in backups.items():
            kept[file].replace(backup)
    finally:
        for temporary in (*staged.values(), *undo.values(), *kept.values()):
            temporary.unlink(missing_ok=True)


def _write_like(model: Path, path: Path, data: bytes) -> None:
    """Write a new file, with the owner and mode of the model if there is one."""
    with path.open("xb") as output:
        if model.exists():
            status = model.stat()
            for owner, group in (-1, status.st_gid), (status.st_uid, -1):
                with contextlib.suppress(OSError):  # only root may give a file away
                    os.fchown(output.fileno(), owner, group)
            shutil.copymode(model, path)
        output.write(data)
        output.flush()
        os.fsync(output.fileno())


def _rename_all(staged: Mapping[Path, Path], undo: Mapping[Path, Path]) -> None:
    try:
        for path, new in staged.items():
            new.replace(path)
    except BaseException:
        for path in (path for path, new in staged.items() if not new.exists()):
            if path in undo:
                undo[path].replace(path)
            else:
                path.unlink()
        raise
