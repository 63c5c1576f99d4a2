"""Reading what `ptxas -v` prints, from nvcc or NVRTC, old or new."""

import ctypes
import re
from dataclasses import dataclass, replace

_ENTRY = re.compile(r"Compiling entry function\s+'([^']+)'(?:\s+for\s+'(?:sm|compute)_(\w+)')?")
_PROPERTIES = re.compile(r"Function properties for\s+'?([^\s']+)")


@dataclass(frozen=True)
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


def _amount(line: str, unit: str) -> int | None:
    """Old logs write a kernel's own bytes and the system's as 8+16."""
    match = re.search(rf"(\d+(?:\+\d+)*) {unit}", line)
    return sum(map(int, match[1].split("+"))) if match else None


def parse_log(text: str) -> list[Resources]:
    kernels: list[Resources] = []
    # A last line that is cut inside an item would read as if the item were 0.
    whole, _, last = text.rpartition("\n")
    if "Used" in last and not re.search(r"(registers|barriers|mem|\]|size|textures)\s*$", last):
        text = whole
    described = None  # a device function's block may lie between a kernel's lines
    for line in re.sub(r"[ \t\xa0]+", " ", re.sub(r"\x1b\[[0-9;]*[mK]", "", text)).splitlines():
        if entry := _ENTRY.search(line):
            kernels.append(Resources(entry[1], entry[2] and f"sm_{entry[2]}"))
        elif properties := _PROPERTIES.search(line):
            described = properties[1]
        elif not kernels:
            continue
        elif "bytes stack frame" in line and described == kernels[-1].mangled_name:
            stack, stores, loads = (
                _amount(line, f"bytes {unit}")
                for unit in ("stack frame", "spill stores", "spill loads")
            )
            kernels[-1] = replace(
                kernels[-1], stack_bytes=stack, spill_store_bytes=stores, spill_load_bytes=loads
            )
        elif _amount(line, "bytes spill stores"):
            kernels[-1] = replace(kernels[-1], callee_spills=True)
        elif re.search(r"Used \d+ registers", line) and kernels[-1].registers is None:
            kernel = kernels[-1]
            stack = (
                _amount(line, "bytes lmem") if kernel.stack_bytes is None else kernel.stack_bytes
            )
            kernels[-1] = replace(
                kernel,
                registers=_amount(line, "registers"),
                shared_bytes=_amount(line, "bytes smem") or 0,  # ptxas leaves out a 0
                stack_bytes=_amount(line, "bytes cumulative stack size") or stack,
                barriers=_amount(line, "barriers"),
            )
    return list(dict.fromkeys(kernels))


def demangle(name: str) -> str:
    if not name.startswith("_Z"):
        return name
    library = ctypes.CDLL("libstdc++.so.6")
    function = library["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    if not (address := function(name.encode(), None, None, None)):
        return name
    text = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text
