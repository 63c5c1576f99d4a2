"""`kernels`: showing each kernel's resources, from source or from a log."""

import shutil
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.kernel_options import CompileOptions, architecture
from cuda_overhead.support.errors import InputError

EXAMPLE = "cuda-overhead kernels saxpy.cu --arch sm_90 --occupancy-file occupancy.txt -- ./saxpy"
_MACSIM = "for MacSim; a command after -- runs with its variables set"


class Options(NamedTuple):
    compiling: CompileOptions = flags.NESTED
    arch: list[str] = flags.repeated(
        "--arch", type=architecture, help="default: sm_90; may be repeated"
    )
    log: Path | None = flags.path("--log", help="read a saved log of ptxas and nvlink instead")
    format: str = shared.FORMAT
    occupancy_file: Path | None = flags.path("--occupancy-file", help="write it", group=_MACSIM)
    trace_path: Path = flags.path(
        "--trace-path",
        default=Path("results/macsim"),
        metavar="DIR",
        help="default: results/macsim",
        group=_MACSIM,
    )
    rest: list[str] = flags.AFTER_DASHES


def execute(options: Options) -> int:
    from cuda_overhead.kernels import simulator
    from cuda_overhead.kernels.bounds import DEFAULT_BLOCK_SIZE
    from cuda_overhead.kernels.build_log import kernels_in_log
    from cuda_overhead.kernels.document import kernels_document
    from cuda_overhead.kernels.figures import sources_from
    from cuda_overhead.output import Messages, show
    from cuda_overhead.support.safe_writes import require_writable

    files = options.compiling.files
    block_size = options.compiling.block_size
    if options.rest and not shutil.which(options.rest[0]):
        raise InputError(f"{options.rest[0]} is not a program. No shell runs the command after --.")
    if options.log and files:
        raise InputError("--log takes the place of source files. Give one or the other.")
    for_simulator = bool(options.occupancy_file or options.rest)
    occupancy_file = options.occupancy_file or Path("occupancy.txt")
    if for_simulator:
        require_writable(occupancy_file, [options.log] if options.log else files)

    if options.log:
        kernels, warnings = kernels_in_log(options.log, options.arch, block_size, for_simulator)
        compiler = None
    else:
        sources = sources_from(**options.compiling._asdict())
        archs = dict.fromkeys(options.arch or ["sm_90"])
        kernels = [kernel for arch in archs for kernel in sources.kernels(arch)]
        warnings = []
        compiler = sources.compiler.name

    messages = Messages()
    for warning in warnings:
        messages.warn(warning)
    if for_simulator:
        simulator.write_occupancy_file(occupancy_file, kernels)
    document = kernels_document(kernels, compiler, block_size or DEFAULT_BLOCK_SIZE, warnings)
    show(document, options.format)
    if not options.rest:
        return 0
    return simulator.run_command(
        options.rest, occupancy_file, options.trace_path, kernels[0].arch, messages
    )
