"""Looking at and copying single files, with all that belongs to them."""

import errno
import fcntl
import os
import signal
import stat
from contextlib import suppress
from typing import NamedTuple

import psutil

_FICLONE = 0x40049409  # from linux/fs.h


def status_of(path: str) -> os.stat_result | None:
    """None if nothing can be found there."""
    try:
        return os.lstat(path)
    except OSError:
        return None


def is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def _attributes(path: str) -> dict[str, str]:
    try:
        names = os.listxattr(path, follow_symlinks=False)
        return {name: os.getxattr(path, name, follow_symlinks=False).hex() for name in names}
    except OSError:  # the file system has none
        return {}


class Metadata(NamedTuple):
    mode: int
    owner: int
    group: int
    modified_ns: int
    attributes: dict[str, str]  # the extended ones, in hex. Access lists are among them

    @classmethod
    def of(cls, path: str) -> "Metadata":
        status = os.lstat(path)
        return cls(
            status.st_mode, status.st_uid, status.st_gid, status.st_mtime_ns, _attributes(path)
        )

    def apply(self, path: str) -> None:
        """Set each part that differs, as far as the file's owner and file system allow."""
        now = Metadata.of(path)
        if (now.owner, now.group) != (self.owner, self.group):
            with suppress(OSError):
                os.lchown(path, self.owner, self.group)
        for name in now.attributes.keys() - self.attributes.keys():
            with suppress(OSError):
                os.removexattr(path, name, follow_symlinks=False)
        for name, value in self.attributes.items() - now.attributes.items():
            with suppress(OSError):
                os.setxattr(path, name, bytes.fromhex(value), follow_symlinks=False)
        if os.lstat(path).st_mode != self.mode and not stat.S_ISLNK(self.mode):
            with suppress(OSError):
                os.chmod(path, stat.S_IMODE(self.mode))
        if now.modified_ns != self.modified_ns:
            with suppress(OSError):
                times = os.lstat(path).st_atime_ns, self.modified_ns
                os.utime(path, ns=times, follow_symlinks=False)


def _copy_data(source: int, target: int) -> None:
    """Holes stay holes: a database's file can be a terabyte of them."""
    size = os.fstat(source).st_size
    position = 0
    while position < size:
        try:
            position = os.lseek(source, position, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # the rest is a hole
                break
            raise
        end = os.lseek(source, position, os.SEEK_HOLE)
        os.lseek(target, position, os.SEEK_SET)
        while position < end:
            position += os.sendfile(target, source, position, end - position) or end - position
    os.ftruncate(target, size)


def write_over(source: str, target: str) -> None:
    """Give the target the source's bytes, on the disk. It stays the same file."""
    with open(source, "rb") as reading, open(target, "wb") as writing:
        try:
            fcntl.ioctl(writing, _FICLONE, reading.fileno())
        except OSError:  # this file system cannot share blocks
            _copy_data(reading.fileno(), writing.fileno())
        os.fsync(writing.fileno())


def copy_whole(source: str, target: str) -> None:
    """Make a copy that has its name only once it is complete."""
    os.makedirs(folder := os.path.dirname(target), exist_ok=True)
    partial = f"{folder}/.partial-{os.getpid()}"
    try:
        write_over(source, partial)
        os.rename(partial, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)


def _may_be_open_for_writing(path: str) -> bool:
    """The kernel refuses a read lease on such a file."""
    with open(path, "rb") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal would end us
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError:
            return True
    return False


def _has_open_for_writing(process: psutil.Process, status: os.stat_result) -> bool:
    with suppress(OSError):
        for entry in os.scandir(f"/proc/{process.pid}/fd"):
            with suppress(OSError):
                is_writable = entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR
                if is_writable and os.path.samestat(entry.stat(), status):
                    return True
    return False


def outside_writer(path: str) -> str | None:
    """Name a process that has the file open for writing, and is none of ours."""
    if not _may_be_open_for_writing(path):
        return None
    status = os.lstat(path)
    own = psutil.Process()
    ours = {own, *own.children(recursive=True)}
    for process in psutil.process_iter(["name"]):
        if process not in ours and _has_open_for_writing(process, status):
            return f"{process.info['name']} (process {process.pid})"
    return None
