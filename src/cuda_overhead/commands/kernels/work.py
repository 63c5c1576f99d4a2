"""Kernels' figures from source or from a log, and the hand-over to a simulator."""

import shutil
from pathlib import Path

from cuda_overhead.commands.kernels import Options, simulator
from cuda_overhead.commands.kernels.document import kernels_document
from cuda_overhead.commands.kernels.figures import Kernel, kernels_in, sources_from
from cuda_overhead.output import Messages, show
from cuda_overhead.results.safe import require_writable
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.text_files import read_text


def _from_log(log: Path, archs: list[str], block_size: int) -> list[Kernel]:
    kernels = kernels_in(read_text(log), str(log), block_size, next(iter(archs), None))
    if not (chosen := [kernel for kernel in kernels if not archs or kernel.arch in archs]):
        raise InputError(f"{log} holds no kernel for {', '.join(archs)}. Drop --arch.")
    return chosen


def execute(options: Options) -> int:
    files, block_size = options.compiling.files, options.compiling.block_size
    if options.rest and not shutil.which(options.rest[0]):
        raise InputError(f"{options.rest[0]} is not a program. No shell runs the command after --.")
    if options.log and files:
        raise InputError("--log takes the place of source files. Give one or the other.")
    if options.log:
        kernels, origin = _from_log(options.log, options.arch, block_size), "a saved log"
    else:
        sources, archs = sources_from(options.compiling), dict.fromkeys(options.arch or ["sm_90"])
        kernels, origin = (
            [k for arch in archs for k in sources.kernels(arch)],
            sources.compiler.name,
        )
    file = options.occupancy_file or Path("occupancy.txt")
    if options.occupancy_file or options.rest:
        require_writable(file, [options.log] if options.log else files)
        simulator.write_occupancy_file(file, kernels)
    show(kernels_document(kernels, origin, block_size), options.format)
    if not options.rest:
        return 0
    if not (arch := kernels[0].arch):
        raise InputError("the log names no architecture for COMPUTE_VERSION. Give --arch.")
    if moved := simulator.move_aside(options.trace_path, file):
        Messages().say(f"Earlier traces are now in {moved}")
    return simulator.run_command(options.rest, file, options.trace_path, arch)
