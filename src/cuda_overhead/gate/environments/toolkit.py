"""The CUDA headers and static libraries that a tree of cuda.bindings is written for."""

import os
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

from cuda_overhead.support.cache import cached, uv

_PARTS = {12: "cudart,nvrtc,nvcc,cufile,profiler", 13: "cudart,nvrtc,crt,cufile,profiler"}


def _version_in(path: Path) -> tuple[int, int] | None:
    found = path.is_file() and re.search(rb"\bCUDA_VERSION[ =]+(\d{5})\b", path.read_bytes())
    return (int(found[1]) // 1000, int(found[1]) % 1000 // 10) if found else None


def cuda_home(project: Path, say: Callable[[str], None]) -> str | None:
    """The user's toolkit or this environment's, unless the tree is for another version of CUDA."""
    conda = Path(sys.prefix, "targets", f"{platform.machine()}-linux")
    given = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    declarations = sorted(project.glob("cuda/bindings/cydriver.pxd*"))
    if not (wanted := next(filter(None, map(_version_in, declarations)), None)):
        return given or (str(conda) if (conda / "include" / "cuda.h").exists() else None)
    version = "{}.{}".format(*wanted)
    if given:
        if wanted in [_version_in(Path(p, "include", "cuda.h")) for p in given.split(os.pathsep)]:
            return given
        say(f"The tree is for CUDA {version}, and {given} is not, so that is left aside.")

    def install(folder: Path) -> None:
        say(f"Installing the headers of CUDA {version}")
        parts = f"cuda-toolkit[{_PARTS[min(max(wanted[0], 12), 13)]}]=={version}.*"
        what = f"get the headers of CUDA {version} (set CUDA_HOME to that toolkit)"
        uv(what, "pip", "install", "-p", sys.executable, "--target", folder, parts)

    includes = cached("toolkits", [version], install).glob("nvidia/*/include")
    return os.pathsep.join(str(folder.parent) for folder in sorted(includes))
