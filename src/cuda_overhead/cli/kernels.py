"""Show each kernel's registers, shared memory, spills and occupancy."""

import argparse
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cuda_overhead.cli import compiling
from cuda_overhead.cli import options as shared
from cuda_overhead.errors import InputError

if TYPE_CHECKING:
    from cuda_overhead.kernels.figures import Kernel

EXAMPLE = "cuda-overhead kernels saxpy.cu --arch sm_90 --occupancy-file occupancy.txt -- ./saxpy"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compiling.add_arguments(parser)
    parser.add_argument(
        "--arch",
        action="append",
        type=compiling.architecture,
        default=[],
        help="default: sm_90; may be repeated",
    )
    parser.add_argument(
        "--log", type=Path, metavar="FILE", help="read a saved `ptxas -v` log instead"
    )
    shared.add_format(parser)
    simulator = parser.add_argument_group(
        "for MacSim; a command after -- runs with its variables set"
    )
    simulator.add_argument("--occupancy-file", type=Path, metavar="FILE", help="write it")
    simulator.add_argument(
        "--trace-path",
        type=Path,
        default=Path("results/macsim"),
        metavar="DIR",
        help="default: results/macsim",
    )
    parser.set_defaults(rest=[])


def _from_log(log: Path, archs: list[str], block_size: int) -> list["Kernel"]:
    from cuda_overhead.kernels.figures import kernels_in
    from cuda_overhead.text_files import read_text

    kernels = kernels_in(read_text(log), str(log), block_size, next(iter(archs), None))
    if not (chosen := [kernel for kernel in kernels if not archs or kernel.arch in archs]):
        raise InputError(f"{log} holds no kernel for {', '.join(archs)}. Drop --arch.")
    return chosen


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.kernels import simulator
    from cuda_overhead.report.kernels import kernels_report
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.render import render
    from cuda_overhead.results.safe import require_writable

    if options.rest and not shutil.which(options.rest[0]):
        raise InputError(f"{options.rest[0]} is not a program. No shell runs the command after --.")
    if options.log and options.files:
        raise InputError("--log takes the place of source files. Give one or the other.")
    if options.log:
        kernels, origin = _from_log(options.log, options.arch, options.block_size), "a saved log"
    else:
        sources = compiling.sources_from(options)
        kernels = [
            k for arch in dict.fromkeys(options.arch or ["sm_90"]) for k in sources.kernels(arch)
        ]
        origin = sources.compiler.name
    file = options.occupancy_file or Path("occupancy.txt")
    if options.occupancy_file or options.rest:
        require_writable(file, [options.log] if options.log else options.files)
        simulator.write_occupancy_file(file, kernels)
    render(kernels_report(kernels, origin, options.block_size), options.format, sys.stdout)
    if not options.rest:
        return 0
    sys.stdout.flush()
    if not (arch := kernels[0].arch):
        raise InputError("the log names no architecture for COMPUTE_VERSION. Give --arch.")
    if moved := simulator.move_aside(options.trace_path, file):
        Messages().say(f"Earlier traces are now in {moved}")
    return simulator.run_command(options.rest, file, options.trace_path, arch)
