"""Kernels' figures from source or from a log, and the hand-over to a simulator."""

import shutil
from pathlib import Path

from cuda_overhead.cli.commands.kernels import Options
from cuda_overhead.kernels import simulator
from cuda_overhead.kernels.bounds import DEFAULT_BLOCK_SIZE
from cuda_overhead.kernels.document import kernels_document
from cuda_overhead.kernels.figures import (
    Kernel,
    in_order,
    kernels_from,
    require_whole,
    sources_from,
)
from cuda_overhead.kernels.ptxas import demangle, parse_log
from cuda_overhead.output import Messages, show
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.safe_writes import require_writable
from cuda_overhead.support.text_files import read_text

_UNLINKED = (
    "compiles device functions apart, and lacks the linker's figures for some kernels. Under "
    "-rdc=true those may use far more than is shown: link with `-Xnvlink -v`."
)


def _from_log(log: Path, options: Options) -> tuple[list[Kernel], list[str]]:
    """The kernels, and a warning of any that the log leaves in doubt."""
    archs, arch = options.arch, next(iter(options.arch), None)
    require_whole(found := parse_log(text := read_text(log), arch), str(log))
    if len(set(archs)) > 1 and not all(each.arch for each in parse_log(text)):
        raise InputError(f"{log} does not name its architecture. Give just one --arch.")
    if not (found := [each for each in found if not archs or (each.arch or arch) in archs]):
        raise InputError(f"{log} holds no kernel for {', '.join(archs)}. Drop --arch.")
    kernels = kernels_from((f for f in found if not f.mixed), arch, options.compiling.block_size)
    known = {(kernel.mangled_name, kernel.arch) for kernel in kernels}
    lost = {f.mangled_name: None for f in found if (f.mangled_name, f.arch or arch) not in known}
    warnings = [f"{log} {_UNLINKED}"] if any(each.unlinked for each in found) else []
    if not lost:
        return in_order(kernels), warnings
    names = ", ".join(map(demangle, list(lost)[:5])) + f" and {len(lost) - 5} more" * (
        len(lost) > 5
    )
    problem = f"in {log}, a parallel build has mixed up the lines of {names}"
    remedy = "Build with `make -O` or Ninja, and without nvcc's --threads."
    if not kernels or options.occupancy_file or options.rest:
        raise InputError(f"{problem}. {remedy}")
    return in_order(kernels), [f"{problem}, so those are left out. {remedy}", *warnings]


def execute(options: Options) -> int:
    files, block_size = options.compiling.files, options.compiling.block_size
    if options.rest and not shutil.which(options.rest[0]):
        raise InputError(f"{options.rest[0]} is not a program. No shell runs the command after --.")
    if options.log and files:
        raise InputError("--log takes the place of source files. Give one or the other.")
    file = options.occupancy_file or Path("occupancy.txt")
    if options.occupancy_file or options.rest:
        require_writable(file, [options.log] if options.log else files)
    if options.log:
        (kernels, warnings), compiler = _from_log(options.log, options), None
    else:
        sources, archs = sources_from(options.compiling), dict.fromkeys(options.arch or ["sm_90"])
        kernels = [kernel for arch in archs for kernel in sources.kernels(arch)]
        warnings, compiler = [], sources.compiler.name
    for warning in warnings:
        Messages().warn(warning)
    if options.occupancy_file or options.rest:
        simulator.write_occupancy_file(file, kernels)
    show(
        kernels_document(kernels, compiler, block_size or DEFAULT_BLOCK_SIZE, warnings),
        options.format,
    )
    if not options.rest:
        return 0
    if not (arch := kernels[0].arch):
        raise InputError("the log names no architecture for COMPUTE_VERSION. Give --arch.")
    if moved := simulator.move_aside(options.trace_path, file):
        Messages().say(f"Earlier traces are now in {moved}")
    return simulator.run_command(options.rest, file, options.trace_path, arch)
