"""A row for each kernel in a compiler's log."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from cuda_overhead.commands.kernels import CompileOptions
from cuda_overhead.commands.kernels.compilers import Compiler, choose_compiler
from cuda_overhead.commands.kernels.occupancy import capability, occupancy
from cuda_overhead.commands.kernels.ptxas import demangle, parse_log
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.installation import benchmarks_folder


@dataclass(frozen=True)
class Kernel:
    """Its fields are the keys of the JSON output. Occupancy is a share, from 0 to 1."""

    name: str
    mangled_name: str
    arch: str | None
    registers: int
    shared_bytes: int
    stack_bytes: int | None
    spill_store_bytes: int | None
    spill_load_bytes: int | None
    barriers: int | None
    callee_spills: bool
    occupancy: float | None
    limited_by: list[str]
    reason: str | None


def kernels_in(
    log: str, origin: str, block_size: int, default_arch: str | None = None
) -> list[Kernel]:
    rows = []
    for found in parse_log(log):
        if found.registers is None or found.shared_bytes is None:
            raise InputError(
                f"{origin} gives no registers for {found.mangled_name}: it is cut short, or mixes "
                "the lines of a parallel build. Save the log of one compiler at a time."
            )
        arch = found.arch or default_arch
        figures = (block_size, found.registers, found.shared_bytes, found.barriers or 0)
        fit, reason = occupancy(capability(arch or ""), *figures), None
        if not fit:
            reason = (
                f"the limits of {arch} are unknown"
                if arch
                else "the log names no architecture. Give --arch"
            )
        elif not fit.blocks:
            reason = "a block of this size cannot be launched"
        elif found.callee_spills:
            reason = "a device function that it may call spills, which is not in these figures"
        rows.append(
            Kernel(
                **asdict(found) | {"arch": arch},
                name=demangle(found.mangled_name),
                occupancy=fit.share if fit else None,
                limited_by=fit.limited_by if fit else [],
                reason=reason,
            )
        )
    if not rows:
        raise InputError(
            f"{origin} holds no kernel. A source file needs a __global__ function, instantiated if "
            "it is a template; a log needs `-Xptxas -v`."
        )
    return sorted(rows, key=lambda row: (row.name, capability(row.arch or "")))


@dataclass(frozen=True)
class Sources:
    files: Sequence[Path]
    compiler: Compiler
    block_size: int

    def kernels(self, arch: str) -> list[Kernel]:
        log = "\n".join(self.compiler.log(file, arch) for file in self.files)
        return kernels_in(log, ", ".join(map(str, self.files)), self.block_size)


def sources_from(options: CompileOptions) -> Sources:
    compiler = choose_compiler(options.compiler, options.includes, options.defines)
    return Sources(
        options.files or [benchmarks_folder() / "kernels.cu"], compiler, options.block_size
    )
