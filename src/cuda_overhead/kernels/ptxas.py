"""Reading what `ptxas -v` and `nvlink -v` print, from nvcc or NVRTC, old or new."""

import ctypes
import re
from collections import defaultdict
from dataclasses import astuple, dataclass, field, replace

_ENTRY = re.compile(r"Compiling entry function\s+'([^']+)'(?:\s+for\s+'(?:sm|compute)_(\w+)')?")
_PROPERTIES = re.compile(r"Function properties for\s+'?([^\s']+)")
_LINKED = re.compile(r"Function properties for '([^']+)':")
_TARGET = re.compile(r"\(target: ?(sm_\w+)\)")
_WHOLE_ITEM = re.compile(r"(registers|barriers|mem|\]|size|textures|surfaces|\))\s*$")
_LEAST_OF_CALLER = 16  # the calling convention gives a kernel that makes a call so many registers
_RESERVED_BYTES = 1024  # nvlink counts them for sm_90 alone, in a kernel that uses shared memory


@dataclass
class Resources:
    """A figure that the log does not give is None."""

    mangled_name: str
    arch: str | None
    registers: int | None = None
    shared_bytes: int | None = None
    stack_bytes: int | None = None
    spill_store_bytes: int | None = None
    spill_load_bytes: int | None = None
    barriers: int | None = None
    callee_spills: bool = False  # a device function that is listed with it spills
    unlinked: bool = False  # it is compiled separately, and the log lacks the linker's figures
    mixed: bool = False  # its line cannot be told from that of another kernel


@dataclass
class _Waiting:
    """Functions whose next line is due. That line has no name, and a parallel build mixes them."""

    owners: list[Resources] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def take(self, line: str) -> tuple[list[Resources], bool]:
        """Those that have all had a line now, and whether this one is true of each."""
        self.lines += [line] if self.owners else []
        if len(self.lines) < len(self.owners):
            return [], False
        served = self.owners
        certain = len(set(self.lines)) == 1
        self.owners = []
        self.lines = []
        return served, certain


def _amount(line: str, unit: str) -> int | None:
    """Old logs write a kernel's own bytes and the system's as 8+16."""
    match = re.search(rf"\b(\d{{1,12}}(?:\+\d{{1,12}})?) {unit}", line)
    return sum(map(int, match[1].split("+"))) if match else None


def _use(waiting: _Waiting, line: str) -> None:
    served, certain = waiting.take(line)
    for kernel in served:
        kernel.mixed = not certain
        if certain:
            kernel.registers = _amount(line, "registers")
            kernel.shared_bytes = _amount(line, "bytes smem") or 0  # ptxas leaves out a 0
            kernel.barriers = _amount(line, "barriers")
            stacks = [_amount(line, "bytes cumulative stack size"), _amount(line, "stack")]
            stacks += [kernel.stack_bytes, _amount(line, "bytes lmem")]
            kernel.stack_bytes = next((size for size in stacks if size is not None), None)


class _Compilation:
    def __init__(self) -> None:
        self.kernels: list[Resources] = []
        self._announced: dict[str, list[Resources]] = {}  # by name, until they are described
        self._frames = _Waiting()
        self._uses = _Waiting()
        self._early: dict[str, int] = defaultdict(int)  # namesakes that began to wait together
        self.is_separate = self.function_spills = False
        self._has_entry = self._after_function = False

    def read(self, line: str) -> None:
        # In a whole program, a device function is compiled as part of the kernel before it.
        self.is_separate |= "__nv_static_" in line or (
            self._after_function and "Compile time" in line
        )
        self._after_function = False
        if "bytes gmem" in line:
            self._has_entry = False
        elif entry := _ENTRY.search(line):
            self._has_entry = True
            self.kernels.append(Resources(entry[1], entry[2] and f"sm_{entry[2]}"))
            self._announced.setdefault(entry[1], []).append(self.kernels[-1])
        elif properties := _PROPERTIES.search(line):
            self._describe(properties[1])
        elif frame := re.search(r"\b\d+ bytes stack frame.*", line):
            self._frame(frame[0].strip())
        elif used := re.search(r"Used \d+ registers.*", line):
            if not self._uses.owners:  # an old or a filtered log describes no function
                self._uses.owners += [k for same in self._announced.values() for k in same]
                self._announced.clear()
            _use(self._uses, used[0].strip())

    def _describe(self, name: str) -> None:
        if same := self._announced.pop(name, None):  # several if architectures overlap
            self._early[name] += len(same) - 1
            self._frames.owners += same
            self._uses.owners += same
        elif self._early[name]:
            self._early[name] -= 1
        else:
            self._frames.owners.append(Resources("", None))  # a device function
            self.is_separate |= not self._has_entry

    def _frame(self, line: str) -> None:
        served, certain = self._frames.take(line)
        if not certain:
            return
        for function in served:
            function.stack_bytes = function.stack_bytes or _amount(line, "bytes stack frame")
            function.spill_store_bytes = _amount(line, "bytes spill stores")
            function.spill_load_bytes = _amount(line, "bytes spill loads")
            self._after_function = len(served) == 1 and not function.mangled_name
            if not function.mangled_name and function.spill_store_bytes:
                self.function_spills = True
                for kernel in self.kernels[-1:]:
                    kernel.callee_spills = True


def _with_linked(
    compiled: list[Resources], linked: list[Resources], default_arch: str | None
) -> list[Resources]:
    """Take the linker's figures where it gave any: only it knows what a kernel's callees use."""
    by_name: dict[str, dict[str | None, Resources]] = defaultdict(dict)
    for kernel in compiled:
        by_name[kernel.mangled_name][kernel.arch] = kernel
    final = []
    outdated = set()
    for kernel in linked:
        known = by_name[kernel.mangled_name]
        # With one architecture to link, nvlink does not name it.
        arch = kernel.arch or (next(iter(known)) if len(known) == 1 else default_arch)
        outdated |= {(kernel.mangled_name, each) for each in ([arch] if arch else known)}
        if arch in ("sm_90", "sm_90a") and (kernel.shared_bytes or 0) >= _RESERVED_BYTES:
            kernel.shared_bytes = (kernel.shared_bytes or 0) - _RESERVED_BYTES
        own = known.get(arch, kernel)
        kernel.spill_store_bytes = own.spill_store_bytes
        kernel.spill_load_bytes = own.spill_load_bytes
        kernel.barriers = own.barriers if kernel.barriers is None else kernel.barriers
        final.append(replace(kernel, arch=arch, callee_spills=own.callee_spills))
    return [k for k in compiled if (k.mangled_name, k.arch) not in outdated] + final


def parse_log(text: str, default_arch: str | None = None) -> list[Resources]:
    # A last line that is cut inside an item would read as if the item were 0.
    whole, _, last = text.rpartition("\n")
    is_cut = "nvlink" in last and "smem" not in last
    if re.search("[Uu]sed", last) and (is_cut or not _WHOLE_ITEM.search(last)):
        text = whole
    compilation = _Compilation()
    linked = []
    waiting: dict[str | None, _Waiting] = defaultdict(_Waiting)  # nvlink's, by architecture
    for line in re.sub(r"[ \t\xa0]+", " ", re.sub(r"\x1b\[[0-9;]*[mK]", "", text)).splitlines():
        found = _TARGET.search(line)
        target = found[1] if found else None
        if name := _LINKED.search(line):
            linked.append(Resources(name[1], target))
            waiting[target].owners.append(linked[-1])
        elif used := re.search(r"used \d+ registers.*", line):
            _use(waiting[target], used[0].strip())
        else:
            compilation.read(line)
    if linked or compilation.is_separate:
        for kernel in compilation.kernels:
            kernel.unlinked = (kernel.registers or 0) >= _LEAST_OF_CALLER
            # Any kernel may call the function that spills.
            kernel.callee_spills = kernel.unlinked and compilation.function_spills
    kernels = _with_linked(compilation.kernels, linked, default_arch)
    return list({astuple(kernel): kernel for kernel in kernels}.values())


def demangle(name: str) -> str:
    """Separate compilation puts a file's own mark before a static kernel's name."""
    mark = re.match(r"__nv_static_(\d{1,4})_", name)
    if not (mangled := name[mark.end() + int(mark[1]) + 1 :] if mark else name).startswith("_Z"):
        return name
    library = ctypes.CDLL("libstdc++.so.6")
    function = library["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    if not (address := function(mangled.encode(), None, None, None)):
        return name
    text = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text
