"""What the tests of the guard on files share."""

import os
import re
import stat
import subprocess
import sys
import time
from pathlib import Path

TOOL = [sys.executable, "-m", "cuda_overhead"]
# It launches a kernel, through the driver alone.
LAUNCH = """\
import ctypes, os, shutil, signal, subprocess, sys, time
from pathlib import Path
cuda, handles = ctypes.CDLL("libcuda.so.1"), [ctypes.c_void_p() for _ in range(3)]
context, module, kernel = handles
assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
assert not cuda.cuCtxSetCurrent(context)
ptx = b".version 8.0 .target sm_75 .entry k() { ret; }"
assert not cuda.cuModuleLoadData(ctypes.byref(module), ptx)
assert not cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
def launch():
    assert not cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
"""


def fill(project):
    (project / "runs" / "old").mkdir(parents=True)
    for name in "best.pt", "last.pt", "log.txt", "runs/old/step-1.pt", "twin-a":
        (project / name).write_text(f"real {name}")
    (project / "last.pt").chmod(0o640)
    (project / "runs").chmod(0o750)
    (project / "latest").symlink_to("last.pt")
    (project / "twin-b").hardlink_to(project / "twin-a")


def snapshot(folder):
    """Everything about each file that its owner could miss."""
    found = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        found[str(path.relative_to(folder))] = (
            (status.st_mode,)
            if stat.S_ISDIR(status.st_mode)
            else (
                status.st_mode,
                status.st_nlink,
                status.st_mtime_ns,
                os.listxattr(path, follow_symlinks=False),
                path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
            )
        )
    return found


def exec_words(code, *flags):
    return [*TOOL, "exec", *map(str, flags), "--", sys.executable, "-c", f"{LAUNCH}{code}"]


def run(words, **settings):
    return subprocess.run(words, capture_output=True, text=True, timeout=120, **settings)


def kept_folder(errors):
    """The folder that the last line names."""
    return Path(re.fullmatch(r".* is in (/.*)", errors.splitlines()[-1])[1])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
