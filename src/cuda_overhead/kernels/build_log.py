"""Reading kernels' figures from the saved log of a build."""

from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.kernels.figures import (
    Kernel,
    in_order,
    kernels_from,
    require_whole,
)
from cuda_overhead.kernels.ptxas import demangle, parse_log
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.text_files import read_text

_UNLINKED = (
    "compiles device functions apart, and lacks the linker's figures for some kernels. Under "
    "-rdc=true those may use far more than is shown: link with `-Xnvlink -v`."
)
_MOST_NAMES = 5


def _some_names(mangled: Sequence[str]) -> str:
    names = ", ".join(map(demangle, mangled[:_MOST_NAMES]))
    if len(mangled) > _MOST_NAMES:
        return f"{names} and {len(mangled) - _MOST_NAMES} more"
    return names


def kernels_in_log(
    log: Path, archs: Sequence[str], block_size: int | None, needs_all: bool
) -> tuple[list[Kernel], list[str]]:
    """Return the log's kernels, and a warning of any that it leaves in doubt.

    With `needs_all`, a kernel that would be left out is an error.
    """
    arch = archs[0] if archs else None
    text = read_text(log)
    found = parse_log(text, arch)
    require_whole(found, str(log))
    if len(set(archs)) > 1 and not all(each.arch for each in parse_log(text)):
        raise InputError(f"{log} does not name its architecture. Give just one --arch.")
    found = [each for each in found if not archs or (each.arch or arch) in archs]
    if not found:
        raise InputError(f"{log} holds no kernel for {', '.join(archs)}. Drop --arch.")
    kernels = kernels_from((each for each in found if not each.mixed), arch, block_size)
    known = {(kernel.mangled_name, kernel.arch) for kernel in kernels}
    lost = {f.mangled_name: None for f in found if (f.mangled_name, f.arch or arch) not in known}
    warnings = [f"{log} {_UNLINKED}"] if any(each.unlinked for each in found) else []
    if not lost:
        return in_order(kernels), warnings
    problem = f"in {log}, a parallel build has mixed up the lines of {_some_names(list(lost))}"
    remedy = "Build with `make -O` or Ninja, and without nvcc's --threads."
    if not kernels or needs_all:
        raise InputError(f"{problem}. {remedy}")
    return in_order(kernels), [f"{problem}, so those are left out. {remedy}", *warnings]
