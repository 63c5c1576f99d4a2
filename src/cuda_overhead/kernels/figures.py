"""A row for each kernel in a compiler's log."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from cuda_overhead.kernels.bounds import DEFAULT_BLOCK_SIZE, Bounds, bounds_in
from cuda_overhead.kernels.compilers import Compiler, choose_compiler
from cuda_overhead.kernels.occupancy import Occupancy, capability, occupancy
from cuda_overhead.kernels.ptxas import Resources, demangle, parse_log
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.installation import benchmarks_folder


@dataclass(frozen=True)
class Kernel:
    """A kernel's resources, and its occupancy from 0 to 1. Its fields are the JSON keys."""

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
    block_size: int


def _kernel(found: Resources, arch: str | None, block_size: int | None, bounds: Bounds) -> Kernel:
    size = block_size or bounds.default_size()
    figures = (size, found.registers or 0, found.shared_bytes or 0, found.barriers or 0)
    fit = occupancy(capability(arch or ""), *figures)
    reasons = []
    if not fit:
        unknown = f"the limits of {arch} are unknown"
        reasons.append(unknown if arch else "the log names no architecture. Give --arch")
    elif not bounds.allow(size):
        fit = Occupancy(0, 0, ["launch bounds"])
        reasons.append(f"a block of this size cannot be launched: {bounds}")
    elif not fit.blocks:
        reasons.append("a block of this size cannot be launched")
    elif not block_size and size != DEFAULT_BLOCK_SIZE:
        reasons.append(f"{bounds}, so its occupancy is for blocks of that size")
    if found.callee_spills:
        reasons.append("a device function that it may call spills, which is not in these figures")
    if found.unlinked:
        reasons.append("these figures may leave out the functions that it calls")
    known = asdict(found) | {"arch": arch}
    del known["mixed"], known["unlinked"]
    return Kernel(
        **known,
        name=demangle(found.mangled_name),
        block_size=size,
        occupancy=fit.share if fit else None,
        limited_by=fit.limited_by if fit else [],
        reason="; ".join(reasons) or None,
    )


def require_whole(found: Sequence[Resources], origin: str) -> None:
    if not found:
        raise InputError(
            f"{origin} holds no kernel. A source file needs a __global__ function, instantiated if "
            "it is a template; a log needs `-Xptxas -v -Xnvlink -v`."
        )
    for kernel in found:
        if kernel.registers is None and not kernel.mixed:
            raise InputError(
                f"{origin} gives no registers for {kernel.mangled_name}: it is cut short, or the "
                "build failed. Save the log of a whole build."
            )


def kernels_from(
    found: Iterable[Resources], arch: str | None, block_size: int | None, ptx: str = ""
) -> list[Kernel]:
    bounds = bounds_in(ptx)
    return [
        _kernel(each, each.arch or arch, block_size, bounds.get(each.mangled_name, Bounds()))
        for each in found
    ]


def in_order(kernels: Iterable[Kernel]) -> list[Kernel]:
    """Sort the kernels. One that several files hold is listed once."""
    distinct = {repr(kernel): kernel for kernel in kernels}
    return sorted(distinct.values(), key=lambda row: (row.name, capability(row.arch or "")))


@dataclass(frozen=True)
class Sources:
    files: Sequence[Path]
    compiler: Compiler
    block_size: int | None

    def kernels(self, arch: str) -> list[Kernel]:
        products = (self.compiler.compile(file, arch) for file in self.files)
        parsed = [(parse_log(log), ptx) for log, ptx in products]
        require_whole([k for found, _ in parsed for k in found], ", ".join(map(str, self.files)))
        return in_order(
            k for found, ptx in parsed for k in kernels_from(found, arch, self.block_size, ptx)
        )


def sources_from(
    files: Sequence[Path],
    includes: Sequence[Path],
    defines: Sequence[str],
    block_size: int | None,
    compiler: str,
) -> Sources:
    """Pair the files, or else the suite's kernels, with the compiler of that name."""
    chosen = choose_compiler(compiler, includes, defines)
    return Sources(files or [benchmarks_folder() / "kernels.cu"], chosen, block_size)
