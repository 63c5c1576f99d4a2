"""NVRTC, for `kernels`."""

import os
from collections.abc import Sequence

from cuda.bindings import nvrtc

from cuda_overhead.bench.cases.device import fetch
from cuda_overhead.bench.cases.status import checked
from cuda_overhead.bench.worker.libraries import load_nvrtc
from cuda_overhead.support.units import dotted


def describe_nvrtc() -> tuple[str, list[int]]:
    version = dotted(load_nvrtc())
    return version, list(checked("nvrtcGetSupportedArchs"))


def compile_for_log(text: str, name: str, flags: Sequence[str]) -> tuple[str, str | None]:
    from cuda.pathfinder import find_nvidia_header_directory  # old releases' workers lack it

    folders = [*map(find_nvidia_header_directory, ("cudart", "cccl", "nvcc"))]
    folders.append(f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/include")
    options = list(map(os.fsencode, [*flags, *(f"-I{folder}" for folder in folders if folder)]))
    program = checked("nvrtcCreateProgram", text.encode(), os.fsencode(name), 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)

    def output(kind: str) -> str:
        return fetch(kind, program).rstrip(b"\0").decode(errors="replace")

    return output("ProgramLog"), None if status else output("PTX")
